package lambdatest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"time"

	"cloudjanitor/shared/sim"
)

// Request is a call to AWS as IAM sees it.
type Request struct {
	// Account is that of the credentials.
	Account, Action, Resource string
	// Changes and RecordTypes are those of a Route 53 batch, with spaces between them.
	Changes, RecordTypes string
}

// input has the members of the JSON protocols that name a resource or that the fakes need.
type input struct {
	tableInput
	QueueURL, MessageBody, SecretID string
	DelaySeconds                    int
}

// RoundTrip records a request, and serves it from the table, the queue or the topic, or else from the world.
func (l *Lambda) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	var in input
	var form url.Values
	if json.Unmarshal(body, &in) != nil {
		form, _ = url.ParseQuery(string(body))
	}
	request := identify(r, in, form)
	var batch struct {
		Actions []string `xml:"ChangeBatch>Changes>Change>Action"`
		Types   []string `xml:"ChangeBatch>Changes>Change>ResourceRecordSet>Type"`
	}
	if xml.Unmarshal(body, &batch) == nil {
		request.Changes = strings.Join(batch.Actions, " ")
		request.RecordTypes = strings.Join(batch.Types, " ")
	}
	l.mu.Lock()
	l.Requests = append(l.Requests, request)
	var reply []byte
	status, silent := http.StatusOK, l.Silent != "" && strings.HasPrefix(request.Action, l.Silent)
	if !silent && request.Action != l.Blank {
		status, reply = l.serve(request.Action, in, form)
	}
	l.mu.Unlock()
	if silent {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	if status == 0 {
		return l.World.RoundTrip(r)
	}
	l.Wait(sim.Latency)
	out := httptest.NewRecorder()
	out.Header().Set("X-Amz-Crc32", fmt.Sprint(crc32.ChecksumIEEE(reply)))
	out.Header().Set("X-Amzn-Requestid", "simulated")
	out.WriteHeader(status)
	_, err := out.Write(reply)
	return out.Result(), err
}

// serve gives status 0 for what is the world's to answer.
func (l *Lambda) serve(action string, in input, form url.Values) (status int, reply []byte) {
	switch action {
	case "sqs:SendMessage":
		if in.DelaySeconds < 0 || in.DelaySeconds > 900 {
			return http.StatusBadRequest, []byte(`{"__type": "InvalidParameterValue"}`)
		}
		l.Queue = append(l.Queue, Message{[]byte(in.MessageBody), l.Time.Now().Add(time.Duration(in.DelaySeconds) * time.Second)})
		return http.StatusOK, []byte("{}")
	case "sns:Publish":
		letter := Letter{form.Get("Subject"), form.Get("Message"), map[string]string{}}
		for key := range form {
			if entry, isName := strings.CutSuffix(key, ".Name"); isName {
				letter.Attributes[form.Get(key)] = form.Get(entry + ".Value.StringValue")
			}
		}
		l.Letters = append(l.Letters, letter)
		return http.StatusOK, []byte("<PublishResponse><PublishResult/></PublishResponse>")
	}
	if operation, ok := strings.CutPrefix(action, "dynamodb:"); ok {
		return l.serveTable(operation, in.tableInput)
	}
	return 0, nil
}

func identify(r *http.Request, in input, form url.Values) Request {
	// Credential=KEY/DATE/REGION/SERVICE/aws4_request. The simulator ends an assumed role's key in its account.
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := strings.Split(credential, "/")
	account, assumed := strings.CutPrefix(scope[0], "ASIA")
	if !assumed {
		account = sim.Account
	}
	region, service := scope[2], scope[3]
	target := strings.TrimPrefix(path.Ext(r.Header.Get("X-Amz-Target")), ".")
	name := cmp.Or(form.Get("Action"), target, r.Method+" "+r.URL.Path)
	arn := func(resource string) string {
		return "arn:aws:" + service + ":" + region + ":" + account + ":" + resource
	}

	resource := cmp.Or(form.Get("TargetGroupArn"), form.Get("TopicArn"), form.Get("RoleArn"), form.Get("PolicySourceArn"), in.SecretID, "*")
	switch {
	case service == "eks" && strings.HasPrefix(name, "GET /clusters/"):
		name, resource = "DescribeCluster", arn("cluster/"+path.Base(name))
	case service == "eks", service == "route53profiles":
		name, _ = sim.RESTCall(r)
	case service == "route53":
		var zone string
		name, zone = sim.Route53Call(r)
		resource = "arn:aws:route53:::hostedzone/" + zone
	case service == "dynamodb":
		resource = arn("table/" + in.table())
	case service == "sqs":
		resource = arn(path.Base(in.QueueURL))
	case strings.HasPrefix(name, "Describe"):
		resource = "*"
	case form.Has("InstanceId.1"):
		resource = arn("instance/" + form.Get("InstanceId.1"))
	case form.Has("RouteTableId"):
		resource = arn("route-table/" + form.Get("RouteTableId"))
	case form.Has("NetworkInterfaceId"):
		resource = arn("network-interface/" + form.Get("NetworkInterfaceId"))
	}
	return Request{Account: account, Action: service + ":" + name, Resource: resource}
}
