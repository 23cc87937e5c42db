package doctor

import (
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/report"
)

// checkStack looks for a queue that deployed without an error and that EventBridge cannot send to.
func (s *Setup) checkStack(ctx context.Context, own aws.Account) {
	client := sqs.NewFromConfig(own.SDK)
	for _, url := range s.Deployment.Queues {
		name := "the queue " + path.Base(url)
		out, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
			QueueUrl: &url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNamePolicy},
		})
		switch {
		case err != nil:
			s.add(report.Note, name, "whether EventBridge may send to it was not checked: "+aws.Explain(err).Error(), "")
		case !strings.Contains(out.Attributes[string(types.QueueAttributeNamePolicy)], "events.amazonaws.com"):
			s.add(report.Failing, name, "it has no policy that lets EventBridge send to it, so events and sweeps are lost",
				"Deploy again with QueuePolicyRevision raised by one.")
		default:
			s.add(report.OK, name, "its policy names EventBridge", "")
		}
	}
}
