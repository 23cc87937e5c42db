package azure_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/aztable"
)

// proxy gives one reply to every request.
type proxy sim.Fault

func (p proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	out := httptest.NewRecorder()
	out.WriteHeader(p.Status)
	_, _ = out.WriteString(p.Body) // a recorder refuses a body only where the status has none
	reply := out.Result()
	reply.Request = r
	return reply, nil
}

func TestStorageAndKeyVaultTakeOnlyTheirOwnAnswers(t *testing.T) {
	for _, fault := range append(sim.ForeignReplies(), sim.Garbled(201, ""), sim.Garbled(202, "")) {
		if fault.Truncated {
			continue
		}
		storage := azure.Storage{Credential: sim.Credential{}, SDK: sim.AzureOptions(proxy(fault))}
		table, err := storage.Table("simulator.invalid", "state")
		if err != nil {
			t.Fatal(err)
		}
		queue, err := storage.Queue(sim.Endpoint + "/events")
		if err != nil {
			t.Fatal(err)
		}
		store, record := aztable.New(table, clock.System{}), state.Record{Key: state.Key{Partition: "journal", Name: "entry"}}
		_, get := store.Get(t.Context(), record.Key)
		_, list := store.List(t.Context(), state.Range{Partition: "journal"})
		_, secret := azure.ReadSecret(t.Context(), sim.Credential{}, storage.SDK, sim.Endpoint+"/secrets/kubeconfig")
		for call, err := range map[string]error{
			"Get": get, "List": list, "Put": store.Put(t.Context(), record), "Swap": store.Swap(t.Context(), record),
			"Send": queue.Send(t.Context(), []byte("{}"), 0), "Secret": secret,
		} {
			if err == nil {
				t.Errorf("%s took %d %q for an answer", call, fault.Status, fault.Body)
			}
		}
	}
}
