// Package httpapi puts a federation's master behind HTTP: a [Server], and the
// [Client] with which the commands use one. openapi.json describes the API.
//
// A request to classify passes through these stages:
//
//  1. Package access checks its host, origin and token (routes.go).
//  2. It is admitted within the limits, and its body is read (limits.go).
//  3. It takes the current master, after waiting for any reload to finish (reload.go).
//  4. Its rows are encoded under that master's schema (queries.go, rows.go).
//  5. They go to the sites, in a batch shared with other requests (batcher.go).
//  6. The answers are written as JSON or CSV (answers.go).
package httpapi
