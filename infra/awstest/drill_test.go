//go:build integration

package awstest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/rig"
)

// moto keeps a dead instance's address, so no janitor would remove its target there. These stand in for the command and,
// whenever the drill waits after the death, for the function, which then removes the address that PLAY names.
const (
	drillsJanitor = `#!/usr/bin/env bash
case $1 in
status) echo '{"enforced": ["dead-targets"], "paused": false}' && exit 2 ;;
log) echo "{\"entries\": [{\"id\": \"3fa9c01b77e2\", \"resource\": \"$(<"$HOME/group")\", \"result\": \"done\"}]}" ;;
undo) [[ $2 == 3fa9c01b77e2 ]] && aws elbv2 register-targets --target-group-arn "$(<"$HOME/group")" \
  --targets "Id=$(<"$HOME/removed"),Port=443" ;;
esac
`
	drillsSleep = `#!/usr/bin/env bash
[[ $1 == 10 ]] || exit 0
[[ $PLAY != interrupt ]] || exec kill -TERM $PPID
output() { aws cloudformation describe-stacks --output text --query "Stacks[0].Outputs[?OutputKey=='$1'].OutputValue"; }
output Group >"$HOME/group"
output "$PLAY" >"$HOME/removed"
aws elbv2 deregister-targets --target-group-arn "$(<"$HOME/group")" --targets "Id=$(<"$HOME/removed"),Port=443"
`
)

func TestTheDrillOnMotoLeavesNothingHoweverItEnds(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "janitor"), []byte(drillsJanitor), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "sleep"), []byte(drillsSleep), 0o700))
	env := append(rig.AWSEnv(rig.Moto(t)), "PATH="+dir+":"+os.Getenv("PATH"))
	drill := []string{"../../scripts/drill.sh", "aws", "--function", "janitor", "--region", "us-east-2", "--minutes", "1"}
	expect.Mentions(t, run(t, 1, env, "bash", drill...), "$0.02 an hour", "nothing was made")
	for _, c := range []struct {
		play   string
		status int
		words  string
	}{
		{"DoomedAddress", 0, "The drill passed"},
		{"LiveAddress", 1, "THE LIVE MACHINE'S ENTRY"},
		{"interrupt", 130, "deleting janitor-drill-"},
	} {
		expect.Mentions(t, run(t, c.status, append(env, "PLAY="+c.play), "bash", append(drill, "--yes")...), c.words)
	}
	// moto deletes no target group with its stack.
	for _, left := range []string{
		"cloudformation describe-stacks --query Stacks[].StackName",
		"ec2 describe-instances --filters Name=instance-state-name,Values=running --query Reservations[].Instances[].InstanceId",
	} {
		expect.Equal(t, left, strings.TrimSpace(run(t, 0, env, "aws", strings.Fields(left)...)), "[]")
	}
}
