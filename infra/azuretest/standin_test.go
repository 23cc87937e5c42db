//go:build integration

package azuretest

import (
	"fmt"
	"strings"
	"time"
)

// standIn logs its call and fails if FAIL_AT starts it. Otherwise it plays the turn that is due, or prints
// the reply kept under its first argument.
const standIn = `#!/usr/bin/env bash
call="${0##*/} $*" key=$1
case ${0##*/} in
package.sh) call+=" ACTIVITY_LOG=$ACTIVITY_LOG" key=package && mkdir -p "$CHECKOUT/dist" &&
  cp -R "$CHECKOUT/functions/azure" "$CHECKOUT/dist/" ;;
func) call+=" in ${PWD#"$CHECKOUT"/}" key=publish && cat >>"$CHECKOUT/input" && echo */function.json >"$CHECKOUT/published" ;;
az)
  case $* in
  "account get-access-token"*) key=token ;;
  "account list"*) key=accounts ;;
  "deployment sub show"*) key=settings ;;
  "deployment mg"*) key=group ;;
  *subscription.bicep*) key=member ;;
  rest*descendants*) key=descendants ;;
  esac
  ;;
esac
echo "$call" >>"$CHECKOUT/calls"
[[ -z $FAIL_AT || $call != "$FAIL_AT"* ]] || exit 1
echo -n . >>"$CHECKOUT/count-$key"
count=$(<"$CHECKOUT/count-$key")
for turn in "$CHECKOUT/turn-$key-"{${#count},always}; do
  [[ ! -e $turn ]] || source "$turn"
done
[[ ! -e $CHECKOUT/reply-$key ]] || cat "$CHECKOUT/reply-$key"
`

// date and sleep share a clock that only sleep moves. It stops a script that would wait for ever.
const (
	dateStandIn  = "#!/usr/bin/env bash\ncat \"$CHECKOUT/clock\"\n"
	sleepStandIn = `#!/usr/bin/env bash
now=$(($(<"$CHECKOUT/clock") + $1))
echo "$now" >"$CHECKOUT/clock"
((now < 7200))
`
)

// turn is what a stand-in does in place of its reply. One with an error fails.
type turn struct {
	out, err string
	takes    time.Duration
}

func (u turn) script() string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	return fmt.Sprintf("sleep %.0f; printf %%s %s; printf %%s %s >&2; exit %d\n", u.takes.Seconds(), quote(u.out),
		quote(u.err), min(len(u.err), 1))
}

// first sets the first calls under a key.
func (c *checkout) first(key string, turns ...turn) {
	for i, u := range turns {
		c.write(fmt.Sprintf("turn-%s-%d", key, i+1), u.script())
	}
}

func (c *checkout) always(key string, u turn) { c.write("turn-"+key+"-always", u.script()) }

func (c *checkout) elapsed() time.Duration {
	return decode[time.Duration](c.t, read(c.t, c.dir, "clock")) * time.Second
}
