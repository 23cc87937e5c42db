package event

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAnAWSEventWithoutASoundIdentityIsAProblem(t *testing.T) {
	for _, c := range []struct{ name, old, new, words string }{
		{"aws-eventbridge-terminated", `"instance-id"`, `"id"`, "the instance ID is missing"},
		{"aws-eventbridge-terminated", instance, "i-123", `malformed instance ID "i-123"`},
		{"aws-eventbridge-terminated", instance, instance + `\n`, "malformed instance ID"},
		{"aws-eventbridge-terminated", `"` + instance + `"`, "7", "unexpected JSON number in instance-id"},
		{"aws-eventbridge-terminated", `"aws.ec2"`, "7", "unexpected JSON number in source"},
		{"aws-eventbridge-terminated", account, "1111", "malformed account"},
		{"aws-eventbridge-terminated", region, "us-east-2.example.com/", "malformed region"},
		{"aws-eventbridge-terminated", `"state"`, `"x"`, "names no state"},
		{"aws-eventbridge-terminated", `"detail":`, `"x":`, "no detail"},
		{"aws-eventbridge-asg-terminated", "EC2InstanceId", "x", "the instance ID is missing"},
		{"aws-eventbridge-config-deleted", "resourceId", "x", "the instance ID is missing"},
		{"aws-eventbridge-run-instances", `"detail":`, `"x":`, "not a CloudTrail record"},
		{"aws-sns-lambda", `"Message":`, `"x":`, "Records[0].Sns.Message: the payload is empty"},
	} {
		wantProblem(t, decodeText(sample(t, c.name, c.old, c.new)), 0, c.words)
	}
}

func TestALaunchRecordTooLargeToNameItsInstancesIsIgnoredAndNoProblem(t *testing.T) {
	for _, inItsPlace := range []string{`"x":`, `"responseElements": null, "x":`, `"responseElements": {"omitted": true}, "x":`,
		`"responseElements": "omitted", "x":`} {
		decoded := decodeText(sample(t, "aws-cloudtrail-record", `"responseElements":`, inItsPlace))
		if decoded.Err() != nil || len(decoded.Signals) != 0 || decoded.Ignored != 1 {
			t.Errorf("with %s: %+v", inItsPlace, decoded)
		}
	}
}

func TestHarmlessVariationsGiveTheSameAWSSignal(t *testing.T) {
	timeless, china := awsSignal(Gone), awsSignal(Gone)
	timeless.Time, china.Region = time.Time{}, "cn-northwest-1"
	for _, c := range []struct {
		name, old, new string
		want           Signal
	}{
		{"aws-eventbridge-terminated", instance, strings.ToUpper(instance), awsSignal(Gone)},
		{"aws-eventbridge-terminated", "10:15:00Z", "11:15:00+01:00", awsSignal(Gone)},
		{"aws-eventbridge-terminated", region, china.Region, china},
		{"aws-sns-notification", "2026-03-04T10:15:00Z", "some time", timeless},
		{"aws-eventbridge-config-deleted", `"configurationItem":`, `"configurationItemSummary":`, awsSignal(Gone)},
		{"aws-eventbridge-terminate-instances", "responseElements", "x", awsSignal(Leaving)},
		{"aws-eventbridge-terminate-instances", "recipientAccountId", "x", awsSignal(Leaving)},
		{"aws-cloudtrail-record", `"accountId":"` + account, `"accountId":"999999999999`, launched()},
		{"aws-cloudtrail-record", `"tagSet":`, `"tagSet":"HIDDEN_DUE_TO_SECURITY_REASONS","x":`, launched()},
		{"aws-cloudtrail-record", "requestParameters", "x", launched()},
	} {
		t.Run(c.name+" "+c.new, func(t *testing.T) { wantSignals(t, decodeText(sample(t, c.name, c.old, c.new)), c.want) })
	}
}

func TestALaunchSaysWhichOfItsAddressesTheRequestNamed(t *testing.T) {
	for request, want := range map[string]string{
		`"privateIpAddress":"10.0.1.10"`:                                                                           "[10.0.1.10]",
		`"ipv6AddressesSet":{"items":[{"ipv6Address":"2001:DB8::10"}]}`:                                            "[2001:db8::10]",
		`"networkInterfaceSet":{"items":[{"privateIpAddress":"10.0.1.10"}]}`:                                       "[10.0.1.10]",
		`"networkInterfaceSet":{"items":[{"privateIpAddressesSet":{"items":[{"privateIpAddress":"10.0.1.11"}]}}]}`: "[10.0.1.11]",
		`"networkInterfaceSet":{"items":[{"secondaryPrivateIpAddressCount":1}]}`:                                   "[]",
	} {
		d := decodeText(sample(t, "aws-cloudtrail-record", `"instanceType":`, request+`,"instanceType":`))
		if d.Err() != nil || len(d.Signals) != 1 || fmt.Sprint(d.Signals[0].Launch.Requested) != want {
			t.Errorf("with %s: %+v, want %s", request, d, want)
		}
	}
}

func TestLookalikesFromOtherServicesAreIgnored(t *testing.T) {
	for _, payload := range []string{
		sample(t, "aws-eventbridge-terminated", "aws.ec2", "com.example"),
		sample(t, "aws-cloudtrail-record", "ec2.amazonaws.com", "opsworks.amazonaws.com"),
		sample(t, "aws-eventbridge-config-deleted", "AWS::EC2::Instance", "AWS::EC2::Volume"),
		`{"eventSource":"s3.amazonaws.com","eventName":"PutObject","requestParameters":[1],"userIdentity":"odd"}`,
		`{"eventVersion":"1.08","eventTime":"2026-03-04T10:15:00Z","eventType":"AwsCloudTrailInsight"}`,
		`{"messageType":"ConfigurationSnapshotDeliveryCompleted","recordVersion":"1.1"}`,
		`{"Service":"AWS Auto Scaling","Event":"autoscaling:TEST_NOTIFICATION"}`,
	} {
		if d := decodeText(payload); d.Ignored != 1 || len(d.Signals) != 0 || d.Err() != nil {
			t.Errorf("%.80s: %+v", payload, d)
		}
	}
}

func TestOneBadInstanceOrAddressDoesNotLoseTheRestOfALaunch(t *testing.T) {
	d := decodeText(sample(t, "aws-cloudtrail-record", `[{"instanceId"`, `[{"instanceId":"x"},{"instanceId":"i-0a1b2c3d"},{"instanceId"`))
	wantProblem(t, d, 2, `malformed instance ID "x"`)

	for _, bad := range []string{"10.0.1", "10.0.0.0/8", "::ffff:10.0.1.11"} {
		d = decodeText(sample(t, "aws-cloudtrail-record", "10.0.1.11", bad))
		wantProblem(t, d, 1, bad)
		if got := d.Signals[0].Launch.Holdings; len(got) != len(launched().Launch.Holdings)-1 {
			t.Errorf("%s: kept %v", bad, got)
		}
	}
}

func TestALaunchWithoutInterfacesHoldsOnlyAnAddressInAVPC(t *testing.T) {
	for vpcKey, want := range map[string]int{"vpcId": 1, "y": 0} {
		d := decodeText(sample(t, "aws-cloudtrail-record", "networkInterfaceSet", "x", "vpcId", vpcKey))
		if d.Err() != nil || len(d.Signals) != 1 || len(d.Signals[0].Launch.Holdings) != want {
			t.Errorf("%s: %+v", vpcKey, d)
		}
	}
}

func TestNamesInAnotherLetterCaseGiveTheSameSignals(t *testing.T) {
	const change = `{"source": "AWS.EC2", "detail-type": " ec2 instance state-change notification",
		"account": "111122223333", "region": "us-east-2",
		"time": "2026-03-04T10:15:00Z", "detail": {"instance-id": "I-0A1B2C3D4E5F60001", "state": "Terminated"}}`
	wantSignals(t, decodeText(change), awsSignal(Gone))
	const call = `{"eventVersion": "1.09", "eventSource": "EC2.amazonaws.com", "eventName": "terminateInstances",
		"recipientAccountId": "111122223333", "awsRegion": "us-east-2",
		"eventTime": "2026-03-04T10:15:00Z", "responseElements": {"instancesSet": {"items": [{"instanceId": "i-0a1b2c3d4e5f60001"}]}}}`
	wantSignals(t, decodeText(call), awsSignal(Leaving))
}
