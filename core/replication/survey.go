package replication

// A Surveyor carries an operator's questions to the other members. Either message may be lost.
type Surveyor interface {
	// Ask sends a question to each member that can be reached, whose Respondent's answer comes back to this one's.
	Ask(question []byte) (self int64, asked, unreachable []int64)
}

// A Respondent is the engine's side of a Surveyor.
type Respondent interface {
	// Answer returns nil for a malformed question.
	Answer(question []byte) []byte
	TakeAnswer(from int64, answer []byte)
}

func (*standalone) Ask([]byte) (self int64, asked, unreachable []int64) { return 0, nil, nil }
