package raster

// SetRGB sets row y from three bytes a pixel.
func (p Picture) SetRGB(y int, pixels []uint8) {
	luma, cb, cr := p.rows(y)
	for x := range luma {
		rgb := pixels[3*x : 3*x+3 : 3*x+3]
		luma[x], cb[x], cr[x] = toYCbCr(rgb[0], rgb[1], rgb[2])
	}
}

// SetNRGBA sets row y from four bytes a pixel, laid on white.
func (p Picture) SetNRGBA(y int, pixels []uint8) {
	luma, cb, cr := p.rows(y)
	for x := range luma {
		rgba := pixels[4*x : 4*x+4 : 4*x+4]
		r, g, b := rgba[0], rgba[1], rgba[2]
		if alpha := rgba[3]; alpha != 255 {
			r, g, b = onWhite(r, alpha), onWhite(g, alpha), onWhite(b, alpha)
		}
		luma[x], cb[x], cr[x] = toYCbCr(r, g, b)
	}
}

// onWhite rounds as image/draw does.
func onWhite(v, alpha uint8) uint8 { return uint8(uint32(v)*uint32(alpha)*0x101/0xff>>8) + 255 - alpha }

// setRGBA is like SetNRGBA, for colours that are already multiplied by their alpha.
func (p Picture) setRGBA(y int, pixels []uint8) {
	luma, cb, cr := p.rows(y)
	for x := range luma {
		rgba := pixels[4*x : 4*x+4 : 4*x+4]
		white := 255 - rgba[3]
		luma[x], cb[x], cr[x] = toYCbCr(rgba[0]+white, rgba[1]+white, rgba[2]+white)
	}
}

func (p Picture) rows(y int) (luma, cb, cr []uint8) {
	luma = p.Y.Row(y)
	return luma, p.Cb.Row(y)[:len(luma)], p.Cr.Row(y)[:len(luma)]
}

// toYCbCr is [color.RGBToYCbCr] in a form that is short enough to be inlined.
func toYCbCr(red, green, blue uint8) (y, cb, cr uint8) {
	r, g, b := int(red)-int(green), int(green), int(blue)-int(green)
	return uint8(g + (19595*r+7471*b+1<<15)>>16),
		uint8(min((32768*b-11056*r+257<<15)>>16, 255)),
		uint8(min((32768*r-5328*b+257<<15)>>16, 255))
}
