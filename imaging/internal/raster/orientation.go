package raster

// An Orientation says how stored pixels are to be turned for display. Its
// values are EXIF's, 1 to 8; any other leaves the pixels as they are.
type Orientation int

func (o Orientation) transposes() bool { return 5 <= o && o <= 8 }

// apply returns the plane upright.
func (o Orientation) apply(p Plane) Plane {
	if o < 2 || o > 8 {
		return p
	}
	mirrorX := o == 2 || o == 3 || o == 7 || o == 8
	mirrorY := o == 3 || o == 4 || o == 6 || o == 7
	width, height := o.size(p.Width, p.Height)
	return Draw(width, height, func(x, y int) uint8 {
		x, y = o.size(x, y)
		if mirrorX {
			x = p.Width - 1 - x
		}
		if mirrorY {
			y = p.Height - 1 - y
		}
		return p.Row(y)[x]
	})
}

// size converts between stored and upright sizes, either way.
func (o Orientation) size(width, height int) (int, int) {
	if o.transposes() {
		return height, width
	}
	return width, height
}
