package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	pageSize = 50
	// A shelf that keeps only some tasks reads up to maxScans lists, of up to scanSize, to find them.
	maxScans = 12
	scanSize = 250
)

// A shelf is one way to list tasks.
type shelf struct {
	Name, Title, Empty string
	statuses           []protocol.Status
	keep               func(viewer, protocol.Result) bool
	// glance is how many of its tasks the inbox shows.
	glance int
}

var (
	forYou = shelf{
		"yours", "Waiting for you", "Nothing waits for you.", []protocol.Status{protocol.StatusWaiting}, viewer.awaited, 25,
	}
	shelves = []shelf{
		// An unresolved task holds its workspace, so nothing may bury it.
		{"unresolved", "Unresolved", "No effect is in doubt.", []protocol.Status{protocol.StatusUnresolved}, nil, 10},
		forYou,
		{"stopped", "Stopped", "No task has stopped.", []protocol.Status{
			protocol.StatusDenied, protocol.StatusFailed, protocol.StatusStale, protocol.StatusConflict,
			protocol.StatusError, protocol.StatusCancelled,
		}, nil, 10},
		{"running", "Running", "No task is running.", []protocol.Status{protocol.StatusRunning}, nil, 5},
		{
			"others", "Waiting for others", "Nothing waits for anyone else.", []protocol.Status{protocol.StatusWaiting},
			func(v viewer, t protocol.Result) bool { return !v.awaited(t) }, 5,
		},
		{"completed", "Completed", "No task has completed.", []protocol.Status{protocol.StatusCompleted}, nil, 5},
		{"all", "All tasks", "There are no tasks.", nil, nil, 0},
	}
)

// A filter is the inbox's query string.
type filter struct {
	View, Workspace string
	// Find is the start of a task's id, or a path that its change touches.
	Find   string
	Before protocol.Seq
}

// Link returns the address of a shelf under the same filter.
func (f filter) Link(shelf string, before protocol.Seq) string {
	query := url.Values{}
	for name, value := range map[string]string{"view": shelf, "workspace": f.Workspace, "find": f.Find} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if before > 0 {
		query.Set("before", strconv.FormatUint(uint64(before), 10))
	}
	return (&url.URL{Path: "/", RawQuery: query.Encode()}).String()
}

// Narrowed reports whether the filter leaves tasks out.
func (f filter) Narrowed() bool { return f.Workspace != "" || f.Find != "" }

func (f filter) request() protocol.TaskListRequest {
	request := protocol.TaskListRequest{Workspace: f.Workspace, Before: f.Before}
	if strings.HasPrefix(f.Find, "t-") && !strings.ContainsAny(f.Find, "./") {
		request.Prefix = f.Find
	} else {
		request.Path = strings.Trim(strings.TrimPrefix(f.Find, "./"), "/")
	}
	return request
}

type inbox struct {
	Filter   filter
	Shelves  []shelf
	Sections []section
	// Blank says that no section has a task.
	Blank bool
}

type section struct {
	shelf
	Tasks []protocol.Result
	// More continues the list, if older tasks may match too.
	More protocol.Seq
	// Partial says that the shelf may hold more than Tasks.
	Partial bool
}

func inboxPage(s *session, r *http.Request, after protocol.Seq) (view, error) {
	head, err := headAfter(r.Context(), s.client, after)
	if err != nil {
		return view{}, err
	}
	query := r.URL.Query()
	page := inbox{Shelves: shelves, Blank: true, Filter: filter{
		View: query.Get("view"), Workspace: strings.TrimSpace(query.Get("workspace")),
		Find: strings.TrimSpace(query.Get("find")), Before: seqOf(query.Get("before")),
	}}
	title := "Inbox"
	for _, shelf := range shelves {
		size := shelf.glance
		if page.Filter.View == shelf.Name {
			size, title = pageSize, shelf.Title
		} else if page.Filter.View != "" || size == 0 {
			continue
		}
		found, err := s.gather(r.Context(), shelf, page.Filter.request(), size)
		if err != nil {
			return view{}, err
		}
		if found.Partial = found.More > 0; page.Filter.View == "" && len(found.Tasks) > size {
			found.Tasks, found.Partial = found.Tasks[:size], true
		}
		page.Sections, page.Blank = append(page.Sections, found), page.Blank && len(found.Tasks) == 0 && !found.Partial
	}
	if len(page.Sections) == 0 {
		return view{}, failure{http.StatusNotFound, "The inbox has no such view."}
	}
	return view{Template: "inbox", Title: title, Head: head, Body: page}, nil
}

// headAfter returns the ledger's position, once it is past after or a minute has gone by.
func headAfter(ctx context.Context, c *client.Client, after protocol.Seq) (protocol.Seq, error) {
	list, err := c.List(ctx, protocol.TaskListRequest{Limit: 1, WaitAfter: after})
	return list.Head, err
}

// gather reads whole pages of the ledger's list until it has size tasks. A list can only go on from the end of such a
// page, so a shelf that keeps some of them may return more than size, or none.
func (s *session) gather(ctx context.Context, from shelf, request protocol.TaskListRequest, size int) (section, error) {
	found := section{shelf: from}
	request.Status, request.Limit = from.statuses, size
	for range maxScans {
		list, err := s.client.List(ctx, request)
		if err != nil {
			return found, err
		}
		kept := slices.DeleteFunc(list.Tasks, func(t protocol.Result) bool { return from.keep != nil && !from.keep(s.viewer, t) })
		found.Tasks, found.More = append(found.Tasks, kept...), list.More
		if len(found.Tasks) >= size || list.More == 0 {
			break
		}
		if request.Before = list.More; len(kept) == 0 {
			request.Limit = scanSize
		}
	}
	return found, nil
}
