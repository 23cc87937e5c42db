package awstest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/sim"
)

const (
	member       = "222222222222"
	organization = "o-abcde12345"
	memberRole   = "arn:aws:iam::" + member + ":role/cloud-janitor"
	operatorRole = "arn:aws:iam::" + sim.Account + ":role/operator"
	secret       = "arn:aws:secretsmanager:us-east-2:" + sim.Account + ":secret:kubeconfig-AbCdEf"
	eksCluster   = "arn:aws:eks:us-east-2:" + sim.Account + ":cluster/other"
	plainConfig  = "{podCIDRs: [10.128.0.0/14]}"
	fullConfig   = "{podCIDRs: [10.128.0.0/14], aws: {roles: [" + memberRole + "]}, clusters: [" +
		"{id: " + sim.ClusterID + ", kubeconfig: " + secret + "}, {id: other, kubeconfig: eks:other}]}"
)

type function struct {
	Timeout, MemorySize int
	RecursiveLoop       string
	Environment         struct{ Variables map[string]string }
	Events              map[string]struct {
		Properties struct {
			Queue                          string
			MaximumBatchingWindowInSeconds int
			FunctionResponseTypes          []string
			ScalingConfig                  struct{ MaximumConcurrency string }
		}
	}
}

// lambda runs the handler with the variables that the stack gives it.
func (s *stack) lambda() *lambdatest.Lambda {
	l := lambdatest.New(s.t, properties[function](s, "Function").Environment.Variables)
	l.Secrets[secret] = sim.Kubeconfig
	return l
}

// writers are the rules that write on AWS.
func writers() (rules []catalog.Rule) {
	for _, r := range catalog.Rules() {
		if r.AWS.Write.Action != "" {
			rules = append(rules, r)
		}
	}
	return rules
}

// parameterOf gives EnforceDeadTargets for dead-targets.
func parameterOf(rule string) string {
	name := "Enforce"
	for word := range strings.SplitSeq(rule, "-") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// eachSetting runs a test with no rule enforced, with all, and with each alone.
func eachSetting(t *testing.T, test func(t *testing.T, enforced []catalog.Rule, given parameters)) {
	for _, enforced := range slices.AppendSeq([][]catalog.Rule{nil, writers()}, slices.Chunk(writers(), 1)) {
		name, given := "enforcing", parameters{}
		for _, rule := range enforced {
			name, given[parameterOf(rule.Name)] = name+" "+rule.Name, "true"
		}
		t.Run(name, func(t *testing.T) { test(t, enforced, given) })
	}
	for _, rule := range catalog.Optional("aws") {
		t.Run("including "+rule.Name, func(t *testing.T) { test(t, nil, parameters{includeParameterOf(rule.Name): "true"}) })
	}
}

func includeParameterOf(rule string) string {
	return strings.Replace(parameterOf(rule), "Enforce", "Include", 1)
}

// zonesOf lists the zone that exercise makes in each account.
func zonesOf(accounts ...string) string {
	var arns []string
	for _, account := range accounts {
		arns = append(arns, "arn:aws:route53:::hostedzone/"+sim.ZoneID(account, 0))
	}
	return strings.Join(arns, ",")
}

// exercise gives every rule something to remove in each region, and runs events, follow-ups, sweeps and a backfill.
func exercise(t *testing.T, l *lambdatest.Lambda, regions ...*sim.Region) {
	var doomed []*sim.Instance
	for _, r := range regions {
		node := r.Launch("node", "10.0.1.10")
		r.AddGroup("api", 6443, node.Address())
		r.LeakInterface(node, "10.0.1.11")
		r.AddRouteTable(map[string]string{"10.128.0.0/24": node.Interfaces[0].ID})
		r.Launch("twin", "10.0.2.10").Spot = "one-time"
		r.Launch("twin", "10.0.2.11").Tags["janitor:claimed"] = "yes"
		r.Launch("stoppable", "10.0.3.10")
		r.Launch("stoppable", "10.0.3.11").Tags["janitor:claimed"] = "yes"
		zone := r.AddZone("internal.example", r.VPC)
		zone.Add("api", node.Address(), "10.0.2.11")
		r.AddProfile(zone, r.VPC)
		r.AddZone("example.com").Add("api", r.AddElasticIP("203.0.113.7", node).Address)
		r.AddVolume(100, node)
		doomed = append(doomed, node)
	}
	l.Send(l.AWS.Schedule())
	l.Drain()
	for i, r := range regions {
		r.Terminate(doomed[i])
		l.Send(r.StateChange(doomed[i], "terminated"))
	}
	l.Drain()
	for _, payload := range [][]byte{l.AWS.Schedule(), []byte(`{"command": "backfill", "apply": true}`)} {
		// The backfill looks this one up.
		for _, r := range regions {
			r.AddGroup(fmt.Sprint("reserved-", len(r.Groups)), 443, "10.0.50.50")
		}
		l.Wait(25 * time.Hour)
		l.Send(payload)
		l.Drain()
	}
	if strings.Contains(l.Log.String(), `"level":"ERROR"`) {
		t.Fatalf("the function logged an error:\n%s", &l.Log)
	}
}

// stoppableTwin launches a machine twice, and lets the function deal with it.
func stoppableTwin(l *lambdatest.Lambda, r *sim.Region, name string) *sim.Instance {
	subnet := fmt.Sprint("10.0.", 10+len(r.Instances))
	twin := r.Launch(name, subnet+".10")
	r.Launch(name, subnet+".11").Tags["janitor:claimed"] = "yes"
	sweepAfter(l, 0)
	return twin
}

func sweepAfter(l *lambdatest.Lambda, wait time.Duration) {
	l.Wait(wait)
	l.Send(l.AWS.Schedule())
	l.Drain()
}

// made lists the requests with one account's credentials, and those that AWS makes with them on the code's behalf.
func made(s *stack, l *lambdatest.Lambda, account string) (requests []request) {
	seen := map[lambdatest.Request]bool{}
	for _, r := range l.Requests {
		// GetCallerIdentity needs no permission.
		if r.Account != account || r.Action == "sts:GetCallerIdentity" || seen[r] {
			continue
		}
		seen[r] = true
		keys := map[string]string{
			"route53:ChangeResourceRecordSetsActions": r.Changes, "route53:ChangeResourceRecordSetsRecordTypes": r.RecordTypes,
		}
		if keys["aws:ResourceOrgID"] = organization; account == sim.Account {
			keys["lambda:SourceFunctionArn"] = "the function"
		}
		requests = append(requests, request{action: r.Action, resource: r.Resource, keys: keys})
		switch r.Action {
		case "sns:Publish":
			key := properties[struct{ KmsMasterKeyID string }](s, "Topic").KmsMasterKeyID
			requests = append(requests, request{action: "kms:GenerateDataKey", resource: key},
				request{action: "kms:Decrypt", resource: key})
		case "ec2:StartInstances":
			requests = append(requests, request{action: "kms:CreateGrant",
				resource: "arn:aws:kms:us-east-2:" + account + ":key/of-its-volumes", keys: map[string]string{
					"kms:ViaService": "ec2.us-east-2.amazonaws.com", "kms:GrantIsForAWSResource": "true",
				}})
		case "secretsmanager:GetSecretValue":
			requests = append(requests, request{action: "kms:Decrypt", resource: "the secret's key", keys: map[string]string{
				"kms:ViaService": "secretsmanager.us-east-2.amazonaws.com", "kms:EncryptionContext:SecretARN": r.Resource,
			}})
		}
	}
	return requests
}

// byLambda lists what the service itself does with the function's role. This comes from AWS's documents, not from a run.
func byLambda(s *stack, inVPC bool) (requests []request) {
	add := func(resource string, actions ...string) {
		for _, action := range actions {
			requests = append(requests, request{action: action, resource: resource})
		}
	}
	add(s.attribute("Queue.Arn"), "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
	add(strings.TrimSuffix(s.attribute("Log.Arn"), "*")+"log-stream:any", "logs:CreateLogStream", "logs:PutLogEvents")
	if inVPC {
		add("*", "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
			"ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses")
	}
	return requests
}
