//go:build linux

package bench

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/sim"
)

// process is a function under a stand-in for Lambda's runtime API.
type process struct {
	*exec.Cmd
	b *testing.B
	// asked gets the time of each request for work, and answered whether each invocation succeeded.
	asked    chan time.Time
	work     chan []byte
	answered chan string
	server   *httptest.Server
}

func program(b *testing.B, variable string) string {
	path := os.Getenv(variable)
	if path == "" {
		b.Fatalf("%s is not set: run scripts/bench.sh", variable)
	}
	return path
}

// start returns once the program has asked for work, with how long that took.
func start(b *testing.B, e *estate, command ...string) (*process, time.Duration) {
	p := &process{b: b, asked: make(chan time.Time, 8), work: make(chan []byte), answered: make(chan string, 1)}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/invocation/next"):
			p.asked <- time.Now()
			select {
			case payload := <-p.work:
				w.Header().Set("Lambda-Runtime-Aws-Request-Id", "bench")
				w.Header().Set("Lambda-Runtime-Deadline-Ms", fmt.Sprint(time.Now().Add(15*time.Minute).UnixMilli()))
				_, _ = w.Write(payload)
			case <-r.Context().Done():
			}
		case strings.Contains(r.URL.Path, "/runtime/"):
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(http.StatusAccepted)
			p.answered <- map[bool]string{false: string(body)}[strings.HasSuffix(r.URL.Path, "/response")]
		default:
			forward(w, r, e)
		}
	}))
	p.Cmd = exec.Command(command[0], command[1:]...)
	p.Env = append(e.environment(p.server), "AWS_LAMBDA_RUNTIME_API="+p.server.Listener.Addr().String(),
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE=512")
	p.Stderr = os.Stderr
	began := time.Now()
	if err := p.Start(); err != nil {
		b.Fatal(err)
	}
	select {
	case at := <-p.asked:
		return p, at.Sub(began)
	case <-time.After(time.Minute):
		b.Fatalf("%s never asked for work", command[0])
		return nil, 0
	}
}

// environment sends all of a program's calls to the server.
func (e *estate) environment(server *httptest.Server) []string {
	env := []string{
		"AWS_ENDPOINT_URL=" + server.URL, "AWS_REGION=" + sim.RegionName, "AWS_DEFAULT_REGION=" + sim.RegionName,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=AKIASIMULATED", "AWS_SECRET_ACCESS_KEY=simulated",
	}
	for name, value := range e.Env {
		env = append(env, name+"="+value)
	}
	return env
}

func forward(w http.ResponseWriter, r *http.Request, to http.RoundTripper) {
	response, err := to.RoundTrip(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(w, response.Body)
}

// peakMB reads a running process's peak resident memory.
// The figure given at its exit would include the benchmark's own, from before the exec.
func peakMB(p *os.Process) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	var kB float64
	if _, peak, _ := strings.Cut(string(status), "VmHWM:"); err == nil {
		_, err = fmt.Sscan(peak, &kB)
	}
	return kB * 1024 / 1e6, err
}

// stop ends the process, and returns its peak resident memory in MB and its CPU time.
func (p *process) stop() (float64, time.Duration) {
	peak, err := peakMB(p.Process)
	if err != nil {
		p.b.Fatal(err)
	}
	_ = p.Process.Kill()
	_ = p.Wait() // it reports the kill
	p.server.Close()
	return peak, p.ProcessState.UserTime() + p.ProcessState.SystemTime()
}

// once runs one invocation in a new process.
func once(b *testing.B, e *estate, payload []byte) (float64, time.Duration) {
	p, _ := start(b, e, program(b, "BENCH_LAMBDA"))
	p.work <- payload
	if failure := <-p.answered; failure != "" {
		b.Fatal(failure)
	}
	return p.stop()
}

const pythonHandler = `
import boto3, http.client, os
clients = [boto3.client(name) for name in ("ec2", "elbv2", "sts", "dynamodb", "sqs")]
runtime = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
runtime.request("GET", "/2018-06-01/runtime/invocation/next")
runtime.getresponse()
`

// BenchmarkColdStart starts the two in turn, so that both meet the same machine, and reports the medians.
func BenchmarkColdStart(b *testing.B) {
	const starts = 15
	e := newEstate(b, 3, 4, "{}")
	for b.Loop() {
		var took [2][]time.Duration
		for range starts {
			for i, command := range [][]string{{program(b, "BENCH_LAMBDA")}, {program(b, "BENCH_PYTHON"), "-c", pythonHandler}} {
				p, d := start(b, e, command...)
				p.stop()
				took[i] = append(took[i], d)
			}
		}
		slices.Sort(took[0])
		slices.Sort(took[1])
		janitor, python := took[0][starts/2].Seconds(), took[1][starts/2].Seconds()
		b.ReportMetric(janitor*1000, "janitor-ms")
		b.ReportMetric(python*1000, "python-ms")
		b.ReportMetric(python/janitor, "times-faster")
	}
}

func BenchmarkProcess(b *testing.B) {
	for _, size := range []struct{ instances, groups int }{{1000, 150}, {6000, 900}, {20000, 3000}} {
		b.Run(fmt.Sprintf("%d instances in %d groups", size.instances, size.groups), func(b *testing.B) {
			for b.Loop() {
				e := newEstate(b, size.instances, size.groups, unpaced)
				for _, what := range []string{"first-sweep", "next-sweep"} {
					e.AWS.Terminate(e.launch(len(e.AWS.Instances))) // so that no group is skipped
					e.Wait(time.Minute)
					peak, cpu := once(b, e, e.AWS.Schedule())
					b.ReportMetric(peak, what+"-MB")
					b.ReportMetric(cpu.Seconds(), what+"-CPU-s")
				}
				peak, cpu := once(b, e, e.killMaster())
				e.mustBeClean()
				b.ReportMetric(peak, "death-MB")
				b.ReportMetric(cpu.Seconds(), "death-CPU-s")
			}
		})
	}
}
