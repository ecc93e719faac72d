package store

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// attempts is how often a request may fail, other than by being throttled. Each holds the SDK's own three.
const attempts = 3

// retryables is the SDK's rules on which failures may pass, but for a bad certificate, which the SDK takes for one.
var retryables = append(retry.IsErrorRetryables{retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
	if _, bad := errors.AsType[*tls.CertificateVerificationError](err); bad {
		return aws.FalseTernary
	}
	return aws.UnknownTernary
})}, retry.DefaultRetryables...)

// try makes a request that moves about size bytes, and repeats it after a failure that may pass.
// The SDK repeats requests too, but not one that stalls, whose reply breaks off, or that is answered with 429.
func (b *bucket) try(ctx context.Context, size int, request func(context.Context) error) error {
	pause := b.pause
	var (
		failures  int
		throttled time.Time // when the server first asked for fewer requests
	)
	for {
		err := b.link.watch(ctx, size, request)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		f := newFailure(err)
		wait := pause.Next()
		if f.isThrottled() {
			if throttled.IsZero() {
				throttled = time.Now()
			}
			wait += f.retryAfter()
			if time.Since(throttled)+wait > b.patience {
				return fmt.Errorf("%s is refusing requests as too many; try again later: %w", b.location, f.plain)
			}
		} else {
			failures++
			if failures == attempts || !f.isTemporary() {
				return fmt.Errorf("%s: %w", b.location, f.explain())
			}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A failure is a request's error, with as much of a reply as there was.
type failure struct {
	err    error
	plain  error  // the server's own words, without the request's particulars, or else err
	code   string // the server's name for it
	status int
	header http.Header
}

func newFailure(err error) failure {
	f := failure{err: err, plain: err}
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		f.plain = reply
		f.code = reply.ErrorCode()
	}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		f.status = reply.HTTPStatusCode()
		f.header = reply.Response.Header
	}
	return f
}

// explain returns the error that a [Store] promises, or one that says what to do.
func (f failure) explain() error {
	if untrusted, ok := errors.AsType[x509.UnknownAuthorityError](f.err); ok {
		return fmt.Errorf("%w; if you trust its issuer, set AWS_CA_BUNDLE to a file with the issuer's certificate", untrusted)
	}
	switch {
	case f.isAbsent():
		return fmt.Errorf("%w: %w", fs.ErrNotExist, f.plain)
	case f.code == "PreconditionFailed":
		return fmt.Errorf("%w: %w", fs.ErrExist, f.plain)
	case f.isWrongRegion():
		return fmt.Errorf("the bucket seems to be in another region; put region=%s in the query of the store's URL: %w",
			f.region(), f.plain)
	}
	return f.plain
}

func (f failure) isAbsent() bool {
	switch f.code {
	case "NoSuchBucket", "NoSuchKey", "NotFound", "ObjectNotInActiveTierError":
		return true
	case "": // the reply's body, if there was one, could not be read
		return f.status == http.StatusNotFound
	}
	return false
}

func (f failure) isWrongRegion() bool {
	switch f.code {
	case "AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "InvalidRegion", "InvalidRegionName":
		return true
	}
	return f.status == http.StatusMovedPermanently
}

var regionName = regexp.MustCompile(`^[\w-]{1,64}$`)

// region returns the bucket's region, or a placeholder if the server did not name it.
func (f failure) region() string {
	if name := f.header.Get("X-Amz-Bucket-Region"); regionName.MatchString(name) {
		return name
	}
	return "NAME"
}

func (f failure) isThrottled() bool {
	return f.status == http.StatusTooManyRequests || f.code == "SlowDown"
}

// retryAfter returns how long the server asked to be left alone, or 0.
func (f failure) retryAfter() time.Duration {
	text := f.header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return min(max(0, time.Until(date)), 24*time.Hour)
	}
	seconds, _ := strconv.ParseUint(text, 10, 31) // 0 if malformed
	return time.Duration(seconds) * time.Second
}

func (f failure) isTemporary() bool {
	return errors.Is(f.err, io.ErrUnexpectedEOF) || errors.Is(f.err, errStalled) || errors.Is(f.err, context.DeadlineExceeded) ||
		f.code == "ConditionalRequestConflict" || f.status == http.StatusRequestTimeout ||
		retryables.IsErrorRetryable(f.err).Bool()
}
