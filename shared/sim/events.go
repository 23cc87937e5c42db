package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

func quote(s string) string {
	text, _ := json.Marshal(s) // a string always encodes
	return string(text)
}

// StateChange is EventBridge's notice that an instance has the state, whether or not that is true.
func (r *Region) StateChange(i *Instance, state string) []byte {
	return fmt.Appendf(nil, `{"version":"0","id":"simulated","detail-type":"EC2 Instance State-change Notification","source":"aws.ec2",`+
		`"account":%q,"time":%q,"region":%q,"resources":[],"detail":{"instance-id":%q,"state":%q}}`, r.Account,
		stamp(r.now()), r.Name, i.ID, state)
}

// Schedule is EventBridge's scheduled event.
func (r *Region) Schedule() []byte {
	return fmt.Appendf(nil, `{"version":"0","id":"simulated","detail-type":"Scheduled Event","source":"aws.events","account":%q,`+
		`"time":%q,"region":%q,"resources":[],"detail":{}}`,
		r.Account, stamp(r.now()), r.Name)
}

// Registration is CloudTrail's record of a target's registration on the group's port, whether or not there was one.
func (r *Region) Registration(g *Group, target string) []byte {
	return r.RegistrationOn(g, target, g.Port)
}

// RegistrationOn is Registration for any port.
func (r *Region) RegistrationOn(g *Group, target string, port int) []byte {
	return r.trailRecord(trailEvent{name: "RegisterTargets", group: g, target: Target{ID: target, Port: port}, at: r.now()})
}

// LaunchRecord is CloudTrail's record of the instance's launch.
func (r *Region) LaunchRecord(i *Instance) []byte {
	return r.trailRecord(trailEvent{name: "RunInstances", instance: i, at: i.Launched})
}

func (r *Region) trailRecord(e trailEvent) []byte {
	if e.group != nil {
		return fmt.Appendf(nil, `{"eventVersion":"1.09","eventTime":%q,"eventSource":"elasticloadbalancing.amazonaws.com",`+
			`"eventName":"RegisterTargets","awsRegion":%q,`+
			`"recipientAccountId":%q,"requestParameters":{"targetGroupArn":%q,"targets":[{"id":%q,"port":%d}]},"responseElements":null}`,
			stamp(e.at), r.Name, r.Account, e.group.ARN, e.target.ID, e.target.Port)
	}
	i, request := e.instance, "null"
	item := fmt.Sprintf(`"instanceId":%q`, i.ID)
	if e.name == "RunInstances" {
		var tags []string
		for _, key := range slices.Sorted(maps.Keys(i.Tags)) {
			tags = append(tags, fmt.Sprintf(`{"key":%s,"value":%s}`, quote(key), quote(i.Tags[key])))
		}
		item += fmt.Sprintf(`,"vpcId":%q,"privateIpAddress":%q,"launchTime":%d,"tagSet":{"items":[%s]}`,
			i.VPC.ID, i.Address(), i.Launched.Unix()*1000, strings.Join(tags, ","))
	}
	if e.name == "RunInstances" && i.FixedAddress {
		request = fmt.Sprintf(`{"networkInterfaceSet":{"items":[{"deviceIndex":0,"privateIpAddress":%q}]}}`, i.Address())
	}
	response := `{"instancesSet":{"items":[{` + item + `}]}}`
	if i.HugeLaunch && e.name == "RunInstances" {
		response = "null"
	}
	if e.name == "BidEvictedEvent" {
		response = fmt.Sprintf(`null,"serviceEventDetails":{"instanceIdSet":[%q]}`, i.ID)
	}
	return fmt.Appendf(nil, `{"eventVersion":"1.09","eventTime":%q,"eventSource":"ec2.amazonaws.com","eventName":%q,"awsRegion":%q,`+
		`"recipientAccountId":%q,"requestParameters":%s,"responseElements":%s}`, stamp(e.at), e.name, r.Name, r.Account, request, response)
}

// Operation is one entry of the activity log.
type Operation struct {
	Resource, Name, Correlation string
	// Code and Message are set for one that failed.
	Code, Message string
	Time          time.Time
}

func (op Operation) subscription() string { return strings.Split(op.Resource, "/")[2] }

// Log records an operation on a resource: write, delete or delete/action. It failed if it has a code.
func (a *Azure) Log(resource, verb, code, message string) Operation {
	op := Operation{
		Resource: resource, Name: resourceType(resource) + "/" + verb, Correlation: a.world.newID("c"), Code: code,
		Message: message, Time: a.now(),
	}
	a.Activity = append(a.Activity, op)
	return op
}

// Event is Event Grid's notice of the operation. For a failure it holds no error.
func (op Operation) Event() []byte {
	kind := "Action"
	if verb := op.Name[strings.LastIndex(op.Name, "/")+1:]; verb != "action" {
		kind = strings.ToUpper(verb[:1]) + verb[1:]
	}
	result := map[bool]string{true: "Success", false: "Failure"}[op.Code == ""]
	return fmt.Appendf(nil, `{"id":"simulated","topic":"/subscriptions/%s","subject":%s,"eventType":"Microsoft.Resources.Resource%s%s",`+
		`"eventTime":%q,"dataVersion":"2",`+
		`"data":{"correlationId":%q,"resourceUri":%[2]s,"operationName":%[7]q,"subscriptionId":%[1]q}}`,
		op.subscription(), quote(op.Resource), kind, result, stamp(op.Time), op.Correlation, op.Name)
}

// Entry is the operation as the activity log's API gives it.
func (op Operation) Entry() json.RawMessage {
	// Properties are not all strings, whatever the SDK's model says.
	status := "Succeeded"
	properties := `{"attempt":2,"requestbody":{"sku":{"capacity":3}},"message":null}`
	if op.Code != "" {
		problem := fmt.Sprintf(`{"error":{"code":"ResourceOperationFailure","message":"It failed.","details":[{"code":%s,"message":%s}]}}`,
			quote(op.Code), quote(op.Message))
		status, properties = "Failed", `{"statusMessage":`+quote(problem)+`}`
	}
	return fmt.Appendf(nil, `{"eventTimestamp":%q,"correlationId":%q,"resourceId":%s,"subscriptionId":%q,"operationName":{"value":%q},`+
		`"status":{"value":%q},"properties":%s}`,
		op.Time.Format(time.RFC3339Nano), op.Correlation, quote(op.Resource), op.subscription(), op.Name, status, properties)
}

func resourceType(id string) string {
	parts := strings.Split(id[strings.LastIndex(strings.ToLower(id), "/providers/microsoft.")+len("/providers/"):], "/")
	kind := parts[0]
	for i := 1; i < len(parts); i += 2 {
		kind += "/" + parts[i]
	}
	return kind
}
