package text

// Reworded is an SDK's error in an operator's words. It still unwraps to the original, for those who classify it.
type Reworded struct {
	sentence string
	cause    error
}

// Reword replaces an error's message.
func Reword(sentence string, cause error) error { return Reworded{sentence, cause} }

func (e Reworded) Error() string { return e.sentence }
func (e Reworded) Unwrap() error { return e.cause }
