package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"janitor": main}) }

// The world of a script runs on the wall clock, as the command does.
type worldKey struct{}

type testKey struct{}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			w := sim.New(clock.System{})
			loopback, err := w.Listen(env.WorkDir)
			env.Defer(loopback.Close)
			env.Defer(func() { wantDocumented(env.T().(testing.TB), w.Calls) })
			env.Values[worldKey{}], env.Values[testKey{}] = w, env.T()
			env.Vars = append(env.Vars, loopback.Env()...)
			env.Vars = append(env.Vars, "HOME="+env.WorkDir, "USER=on-call", "ARM="+loopback.HTTPS.URL, "SUBSCRIPTION="+sim.Subscription)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"cloud": cloud, "status": status, "capture": capture, "replace": editFile,
		},
	})
}

// status N ARGS... runs the janitor and wants that exit status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := "0"
	if err := ts.Exec("janitor", args[1:]...); err != nil {
		got = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if got != args[0] {
		ts.Fatalf("the exit status is %s, not %s", got, args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("nothing matches %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// replace FILE OLD NEW edits a file.
func editFile(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s does not hold %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o600))
}

// script lets a fault that never fires fail its script.
type script struct{ *testscript.TestScript }

func (script) Helper()            {}
func (s script) Cleanup(f func()) { s.Defer(f) }
func (s script) Errorf(format string, args ...any) {
	s.Value(testKey{}).(testing.TB).Errorf(format, args...)
}

// cloud changes or checks the simulated world.
func cloud(ts *testscript.TestScript, _ bool, args []string) {
	w := ts.Value(worldKey{}).(*sim.World)
	if args[0] == "deny" {
		w.Fail(script{ts}, args[1], 0, sim.Denied())
		return
	}
	w.Do(func() {
		switch args[0] {
		case "launch":
			w.AWS.Launch(args[1], args[2])
		case "disk":
			gib, err := strconv.Atoi(args[1])
			ts.Check(err)
			w.AWS.AddVolume(gib, nil).Tags = sim.Tags{"Team": args[2]}
			w.AWS.Volumes[len(w.AWS.Volumes)-1].Created = time.Now().Add(-time.Hour)
		case "member":
			w.AddMember(args[1], "", "eu-west-1")
		case "group":
			w.AWS.AddGroup(args[1], 6443, args[2:]...)
		case "terminate":
			w.AWS.Terminate(w.AWS.Holder(w.AWS.VPC, args[1]).Instance)
		case "forget":
			// As if it had died two hours ago, so that EC2 no longer lists it.
			i := w.AWS.Holder(w.AWS.VPC, args[1]).Instance
			w.AWS.Terminate(i)
			w.AWS.Backdate(i, 2*time.Hour)
		case "twins":
			w.AWS.Launch("worker", "10.0.9.1")
			w.AWS.Launch("worker", "10.0.9.2").Tags["janitor:claimed"] = ""
		case "writes":
			if fmt.Sprint(len(w.Changes)) != args[1] {
				ts.Fatalf("the writes are %v", w.Changes)
			}
		case "stack":
			w.AWS.Stacks[args[1]] = sim.Stack{
				Parameters: map[string]string{"Config": "{settle: 0s}"},
				Outputs: map[string]string{
					"State": ts.MkAbs("deployed"), "Enforced": "dead-targets,,,",
					"RoleArn": "arn:aws:iam::" + sim.Account + ":role/deployed",
				},
			}
		case "stack-with-a-cut-config":
			w.AWS.Stacks[args[1]].Parameters["Config"] = "aws:"
		case "function":
			f := w.AWS.Deploy(ts.MkAbs("deployed"))
			f.Env["JANITOR_CONFIG"], f.Env["JANITOR_ENFORCE"] = "{settle: 0s}", "dead-targets"
			f.Modified = f.Modified.Add(-24 * time.Hour)
		case "dead-letters":
			w.AWS.Function.DeadLetters = 3
		case "restrict-by-organization":
			w.AWS.RestrictedByOrganization = true
		case "app":
			id := w.Azure.ID("Microsoft.Web/sites", "janitor")
			config := fmt.Sprintf(`{"settle": "0s", "azure": {"subscriptions": [%q], "endpoint": %q}}`, sim.Subscription, ts.Getenv("ARM"))
			w.Azure.Apps[id] = map[string]string{
				"JANITOR_CONFIG": config, "JANITOR_STATE": ts.MkAbs("deployed"), "JANITOR_ENFORCE": "stale-pool-members",
			}
			w.Azure.AddBalancer("kubernetes").AddPool("nodes").Join("aks-old-1-vmss000000", "10.240.0.4")
			ts.Setenv("APP", id)
			ts.Check(os.WriteFile(ts.MkAbs("endpoint.json"), []byte(config), 0o600))
		case "members":
			if got := w.AWS.Groups[0].Members(); fmt.Sprint(got) != fmt.Sprint(args[1:]) {
				ts.Fatalf("the group has %v", got)
			}
		default:
			ts.Fatalf("unknown change %s", args[0])
		}
	})
}

// wantDocumented holds the manual's policies for the command line to the calls that it makes.
func wantDocumented(t testing.TB, calls []sim.Call) {
	page, err := os.ReadFile("../../docs/permissions.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range calls {
		onAWS := regexp.MustCompile(`^[a-z0-9]+:\w+$`).MatchString(call.Action) && call.Action != "sts:GetCallerIdentity"
		if onAWS && !strings.Contains(string(page), `"`+call.Action+`"`) {
			t.Errorf("no policy in docs/permissions.md has %s", call.Action)
		}
	}
}
