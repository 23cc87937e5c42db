package sim

import "net/http"

// ReceiverPath starts the paths at which the world takes notifications.
const ReceiverPath = "/hook/"

// Post is a notification that a receiver has accepted.
type Post struct {
	Path, Body string
	Header     http.Header
}

// receiverExchange repeats the path in a refusal, as many servers do.
func (w *World) receiverExchange(r *http.Request, body []byte) exchange {
	return exchange{
		Call: Call{Action: "notify:" + r.URL.Path},
		serve: func(*Fault) (reply, *Fault) {
			w.Posts = append(w.Posts, Post{r.URL.Path, string(body), r.Header})
			return reply{status: http.StatusAccepted}, nil
		},
		refuse: func(f Fault) reply {
			return reply{
				f.Status, map[string]string{"Location": ReceiverPath + "elsewhere", "Retry-After": f.Message},
				[]byte("Cannot POST " + r.URL.Path),
			}
		},
	}
}
