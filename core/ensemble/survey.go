package ensemble

import "github.com/paddock-zk/paddock/core/roster"

// Ask implements replication.Surveyor.
func (m *Member) Ask(question []byte) (self int64, asked, unreachable []int64) {
	for _, server := range m.view().Servers {
		switch {
		case server.ID == m.config.ID:
		case m.peerOf(server.ID).connected():
			asked = append(asked, int64(server.ID))
			m.send(server.ID, kindQuestion, question)
		default:
			unreachable = append(unreachable, int64(server.ID))
		}
	}
	return int64(m.config.ID), asked, unreachable
}

// deliverSurvey needs no leader, so that an operator can see the members during an election.
func (m *Member) deliverSurvey(from roster.ID, sender *status, kind int32, body []byte) {
	if sender.cluster != m.cluster {
		return
	}
	if kind == kindAnswer {
		m.engine.TakeAnswer(int64(from), body)
	} else if answer := m.engine.Answer(body); answer != nil {
		m.send(from, kindAnswer, answer)
		m.needsPump = true // the question may have ended a session
	}
}
