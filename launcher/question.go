package launcher

import (
	"time"

	"mpishim/launcher/link"
	"mpishim/launcher/stacks"
)

// answerWait bounds a question, with time for two rounds of debuggers.
const answerWait = 2*stacks.Limit + 5*time.Second

// A question gathers the answers of all hosts.
type question struct {
	awaited map[int]bool
	all     link.Answer
	then    func(link.Answer)
}

// ask calls then with the joined answers, once all have come or the wait is over.
func (j *Job) ask(ask link.Ask, then func(link.Answer)) {
	ask.Number = len(j.questions)
	q := &question{awaited: map[int]bool{}, then: then}
	j.questions = append(j.questions, q)
	for host := range j.hosts {
		if j.life.Live(host) {
			q.awaited[host] = true
		}
	}
	j.send(link.AllHosts, ask)
	j.after(answerWait, q.close)
}

func (j *Job) answered(host int, answer link.Answer) {
	q := j.questions[answer.Number]
	q.all.Progress = append(q.all.Progress, answer.Progress...)
	q.all.Stacks = append(q.all.Stacks, answer.Stacks...)
	if delete(q.awaited, host); len(q.awaited) == 0 {
		q.close()
	}
}

func (q *question) close() {
	if then := q.then; then != nil {
		q.then = nil
		then(q.all)
	}
}
