package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/links"
	"github.com/hushknn/hushknn/experiments/internal/wan"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/protocol"
)

func linksCommand() *cobra.Command {
	o := links.Options{Network: new(wan.Network)}
	var megabits float64
	cmd := &cobra.Command{
		Use:   "links --bin DIR",
		Short: "Time a federation of processes over slow links",
		Long: `Time a federation over slow links. This process is the master, and each site is
'slave serve' in a network namespace of its own, with the file that 'master init'
writes. The links carry IP packets, so TCP is the kernel's own. The master's link
has the sites' rate, and no delay.

It needs Linux and root. The master has a namespace of its own too, so nothing
listens on the machine's network, and none of its settings change.`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Bin, "bin", "", "the `folder` of master and slave")
	flags.StringVar(&o.Data, "data", "", "a CSV `file` with a header (default: Landsat)")
	flags.StringVar(&o.Label, "label", dataset.Label, "its label's `column`")
	flags.StringVar(&o.Protocol, "protocol", string(protocol.Hidden), "hidden or blind")
	flags.IntVar(&o.Sites, "sites", dataset.MaxSites, "number of sites")
	flags.IntVarP(&o.K, "k", "k", 3, "number of neighbours")
	flags.BoolVar(&o.Direct, "direct", false, "give the rankers' addresses")
	flags.DurationVar(&o.Line.Delay, "delay", 50*time.Millisecond, "of each direction of each site's link")
	flags.Float64Var(&megabits, "rate", 100, "of each direction of every link, in Mbit/s")
	flags.Float64Var(&o.Line.Loss, "loss", 0, "the share of packets that each direction of a site's link loses")
	flags.IntVar(&o.Network.MTU, "mtu", 1500, "the largest packet")
	flags.StringVar(&o.Network.Congestion, "congestion", "", "TCP's algorithm, such as bbr or cubic (default: the machine's)")
	flags.BoolVar(&o.Network.KeepWindow, "keep-window", false, "turn net.ipv4.tcp_slow_start_after_idle off at every party")
	flags.DurationVar(&o.Settle, "settle", 10*time.Second, "the pause before the first query")
	flags.DurationVar(&o.Idle, "idle", time.Minute, "the pause before the last lone query")
	flags.IntSliceVar(&o.Sizes, "sizes", nil, "of batches on which to compare the ways")
	flags.IntVar(&o.Large, "large", 0, "queries in a job that is to fill the master's link")
	command.Require(cmd, "bin")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.Sites < 3 || o.Sites > protocol.MaxSites || megabits <= 0 {
			return errors.New("--sites takes 3 to 64, and --rate must be positive")
		}
		o.Line.Rate = megabits * 1e6 / 8
		return links.Run(cmd.Context(), o, cmd.OutOrStdout())
	}
	return cmd
}
