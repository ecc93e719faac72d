package protocol

import (
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

// The kinds of failure, for errors.Is. A site tells the master the kind and nothing more; the details stay in its own log.
var (
	ErrMissing      = mesh.ErrMissing          // a site that is needed is not connected
	ErrClosed       = mesh.ErrClosed           // the master or the asker is closed
	ErrFileDiffers  = mesh.ErrTermsDiffer      // two parties' federation files differ
	ErrBuildDiffers = mesh.ErrBuildDiffers     // two parties' programs differ, and one must be upgraded
	ErrLost         = exchange.ErrLost         // a connection was lost, in each of several attempts
	ErrBusy         = exchange.ErrBusy         // a site has too many batches at once
	ErrMalformed    = exchange.ErrMalformed    // a party sent what the protocol does not allow
	ErrReplay       = exchange.ErrReplay       // a site was sent one batch twice
	ErrMismatch     = exchange.ErrMismatch     // the sites were not given the same batch
	ErrForbidden    = exchange.ErrForbidden    // the federation file does not allow the request
	ErrBudget       = exchange.ErrBudget       // a site's budget for the day does not cover the batch
	ErrTooFewRows   = exchange.ErrTooFewRows   // the sites together serve fewer than k rows
	ErrCalibrated   = exchange.ErrCalibrated   // a site has used its consent to calibrate
	ErrTooFewSites  = exchange.ErrTooFewSites  // calibration and tuning need three sites that have something to serve
	ErrTuned        = exchange.ErrTuned        // a site has used its runs of tuning
	ErrRunEnded     = exchange.ErrRunEnded     // a slave restarted or reloaded during a run of tuning
	ErrTooManyCells = exchange.ErrTooManyCells // the sites serve more than the rankers can hold
	ErrInternal     = exchange.ErrInternal     // a site failed in some other way
)

// ErrListen reports an address on which a master cannot listen, most often because another does.
var ErrListen = p2p.ErrListen
