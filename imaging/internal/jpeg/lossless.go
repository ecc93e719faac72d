package jpeg

import "slices"

// Lossless decodes the first image of a lossless JPEG stream into channels,
// which it allocates. The image must be of the given size and number of channels.
func Lossless(data []byte, width, height int, channels [][]uint16) error {
	if width*height*len(channels) > 8*len(data) { // a sample takes at least a bit
		return errFormat
	}
	d := &decoder{rest: data, allowFill: true}
	for slices.ContainsFunc(channels, func(c []uint16) bool { return c == nil }) {
		h, err := d.nextScan()
		if err != nil || d.mode != markerLossless || d.width != width || d.height != height ||
			len(d.components) != len(channels) || d.interval%width != 0 ||
			d.precision > 16 || h.shift >= d.precision || h.first < 1 || h.first > 7 {
			return errFormat
		}
		for _, m := range h.components {
			c := d.components[m.component]
			if m.dc == nil || channels[m.component] != nil || len(channels) > 1 && c.across*c.down != 1 {
				return errFormat
			}
			channels[m.component] = make([]uint16, width*height)
		}
		if err := d.readSamples(h, channels); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) readSamples(h scanHeader, channels [][]uint16) error {
	err := d.intervals(d.width*d.height, func(r *bitReader, first, end int) {
		for i := first; i < end && !r.failed(); i++ {
			for _, m := range h.components {
				samples := channels[m.component]
				var guess int
				switch {
				case i == first:
					guess = 1 << (d.precision - h.shift - 1)
				case i < first+d.width:
					guess = int(samples[i-1])
				case i%d.width == 0:
					guess = int(samples[i-d.width])
				default:
					guess = predict(h.first, int(samples[i-1]), int(samples[i-d.width]), int(samples[i-d.width-1]))
				}
				samples[i] = uint16(guess + r.difference(m.dc))
			}
		}
	})
	for _, m := range h.components {
		for i := range channels[m.component] {
			channels[m.component][i] <<= h.shift
		}
	}
	return err
}

func predict(predictor, left, above, corner int) int {
	switch predictor {
	case 1:
		return left
	case 2:
		return above
	case 3:
		return corner
	case 4:
		return left + above - corner
	case 5:
		return left + (above-corner)>>1
	case 6:
		return above + (left-corner)>>1
	default:
		return (left + above) >> 1
	}
}
