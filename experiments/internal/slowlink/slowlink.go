// Package slowlink forwards TCP on loopback with a delay, as a long wire would.
package slowlink

import (
	"io"
	"net"
	"slices"
	"time"
)

// Listen forwards each connection to target, delaying both directions, until
// the listener is closed. It does not limit bandwidth.
func Listen(target string, delay time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			go carry(far, near, delay)
			go carry(near, far, delay)
		}
	}()
	return listener, nil
}

type packet struct {
	data []byte
	due  time.Time
}

// A wire holds what has been sent and is not yet due.
type wire struct {
	packets chan packet
	delay   time.Duration
}

func (w wire) Write(p []byte) (int, error) {
	w.packets <- packet{data: slices.Clone(p), due: time.Now().Add(w.delay)}
	return len(p), nil
}

func carry(to, from net.Conn, delay time.Duration) {
	w := wire{packets: make(chan packet, 1<<14), delay: delay}
	go func() {
		defer close(w.packets)
		_, _ = io.Copy(w, from) // either way, the connection is over
	}()
	defer to.Close()
	for p := range w.packets {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close()
		}
	}
}
