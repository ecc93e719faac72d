// Package wire holds the messages that set up links and steer batches. Package mesh's comment gives their order.
package wire

//go:generate go build -o protoc-gen-go google.golang.org/protobuf/cmd/protoc-gen-go
//go:generate protoc --plugin=protoc-gen-go --go_out=paths=source_relative:. wire.proto
//go:generate rm protoc-gen-go
