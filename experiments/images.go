package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/imagescore"
	"github.com/hushknn/hushknn/experiments/internal/report"
)

type imagesOptions struct {
	corel, chest, peer, out string
	timed, features         []string
}

func imagesCommand() *cobra.Command {
	var o imagesOptions
	cmd := &cobra.Command{
		Use:   "images",
		Short: "Measure the image features' accuracy and speed",
		Example: `  experiments images --corel corel1000 --chest cxr-kermany
  experiments images --time corel1000 --peer "python3 experiments/peers/images.py"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.corel, "corel", "", "a labelled `folder` of numbered photos, for precision at 10")
	flags.StringVar(&o.chest, "chest", "", "a `folder` of X-rays with train and test, for ROC AUC")
	flags.StringArrayVar(&o.timed, "time", nil, "a `folder` to time extraction on; may be repeated")
	flags.StringArrayVar(&o.features, "features", []string{"photo", "xray", "harris-surf"}, "a `set` to time; may be repeated")
	flags.StringVar(&o.peer, "peer", "", "a `command` to time on the same files")
	flags.StringVar(&o.out, "out", "", "also save the report in this `folder`")
	cmd.MarkFlagsOneRequired("corel", "chest", "time")
	return cmd
}

func (o imagesOptions) run(ctx context.Context, w io.Writer) error {
	r := report.New("Image features")
	if o.corel != "" {
		if err := imagescore.Corel(ctx, r, o.corel); err != nil {
			return err
		}
	}
	if o.chest != "" {
		if err := imagescore.Chest(ctx, r, o.chest); err != nil {
			return err
		}
	}
	if len(o.timed) > 0 {
		if err := imagescore.Speed(ctx, r, o.timed, o.features, strings.Fields(o.peer)); err != nil {
			return err
		}
	}
	fmt.Fprint(w, r.Markdown())
	if o.out == "" {
		return nil
	}
	return r.Save(o.out, "images")
}
