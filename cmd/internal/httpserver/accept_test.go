package httpserver

import (
	"errors"
	"net/http"
	"testing"
)

func FuzzMediaTypes(f *testing.F) {
	f.Add("Text/CSV; charset=utf-8", "application/json, */*;q=0")
	f.Add(TypeJSON, "text/*;q=0.5, text/csv; q=0")
	f.Fuzz(func(t *testing.T, contentType, accept string) {
		request := &http.Request{Header: http.Header{"Content-Type": {contentType}, "Accept": {accept}}}
		sent, bodyErr := BodyType(request)
		reply, replyErr := ReplyType(request, sent)
		if err := errors.Join(bodyErr, replyErr); err != nil {
			if FailureOf(err, Unavailable).Status/100 != 4 {
				t.Fatalf("the server takes the blame for %v", err)
			}
			return
		}
		if sent != TypeJSON && sent != TypeCSV || verdictOn(reply, accept) == excluded {
			t.Fatalf("it reads %s and replies in %s", sent, reply)
		}
	})
}
