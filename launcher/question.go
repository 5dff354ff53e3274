package launcher

import (
	"time"

	"mpishim/launcher/inspect"
	"mpishim/launcher/link"
)

// A question gathers the answers of all hosts.
type question struct {
	number  int
	awaited map[int]bool
	all     link.Answer
	then    func(link.Answer)
}

type questions struct {
	open map[int]*question
	last int
}

// ask calls then with the joined answers, once all have come or the wait is over.
func (j *Job) ask(detail link.Detail, wait time.Duration, then func(link.Answer)) {
	if detail != link.Stacks {
		j.pose(detail, wait, then)
		return
	}
	// Debuggers get a long time. A host that does not even tell its ranks' stages is not given it.
	var rollCall, slow *question
	rollCall = j.pose(link.Stages, inspect.Ranks.HostWait(), func(link.Answer) {
		for host := range rollCall.awaited {
			j.answered(host, link.Answer{Number: slow.number})
		}
	})
	slow = j.pose(detail, wait, then)
}

func (j *Job) pose(detail link.Detail, wait time.Duration, then func(link.Answer)) *question {
	j.questions.last++
	number, q := j.questions.last, &question{number: j.questions.last, awaited: map[int]bool{}, then: then}
	j.questions.open[number] = q
	for host := range j.hosts {
		if j.life.Live(host) {
			q.awaited[host] = true
		}
	}
	j.send(link.AllHosts, link.Ask{Number: number, Detail: detail})
	j.after(wait, func() { j.closeQuestion(number) })
	return q
}

func (j *Job) answered(host int, answer link.Answer) {
	q := j.questions.open[answer.Number]
	if q == nil {
		return
	}
	q.all.Progress = append(q.all.Progress, answer.Progress...)
	q.all.Processes = append(q.all.Processes, answer.Processes...)
	q.all.Stacks = append(q.all.Stacks, answer.Stacks...)
	if delete(q.awaited, host); len(q.awaited) == 0 {
		j.closeQuestion(answer.Number)
	}
}

func (j *Job) closeQuestion(number int) {
	if q := j.questions.open[number]; q != nil {
		delete(j.questions.open, number)
		q.then(q.all)
	}
}
