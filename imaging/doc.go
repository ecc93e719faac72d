// Package imaging turns photos and medical images into vectors.
//
// [Fit] makes a [Pin], which names a feature set and holds whatever the set learnt from a sample. An [Extractor] made from
// that pin computes the same bits on every CPU and operating system, since its arithmetic is in integers, or in floating
// point that cannot be fused.
//
// # Feature sets
//
//	photo          694 numbers  histograms of colour, tone, change and local binary patterns, at 192 pixels
//	xray         2,744 numbers  a coarse HOG at 128×128 pixels, and a grid of local binary patterns at 32×32
//	harris-surf    128 numbers  a bag of words over oriented SURF descriptors of Harris corners, at 384 and 192 pixels
//
// photo is the default. xray is for images that are framed alike, and [ParseSettings] lists its options. harris-surf goes by
// shape alone. The numbers are already weighted, so they need no standardising.
//
// These are classical descriptors. They find images that look alike, and know nothing of what is in them. None is a medical
// device. A vector is no disguise: HOG keeps an image's outline, and a projection comes from its seed alone, which is no secret.
//
// # Formats
//
// JPEG, PNG, TIFF, WebP, BMP, GIF and DICOM are read. Only the first frame or page counts. EXIF orientation is honoured,
// transparent parts are white, and colour profiles are ignored. JPEG 2000, JPEG-LS, JPEG XL, HEIC, AVIF and animated WebP are
// refused. [IsImage] says which of a folder's files are meant as images.
//
// Grey PNG and TIFF of 16 bits are read as 8, 10, 12, 14 or 16 bits, whichever is the least that holds every pixel. Scanners
// write such files without stating their depth, and they would otherwise be nearly black. The price is that a dark image of
// truly 16 bits is brightened.
//
// A large JPEG is decoded at a half, a quarter or an eighth of its size, from its low frequencies alone. So its vector is
// near that of a PNG copy, and not equal to it.
//
// An image may have 128 megapixels and 65,535 pixels a side, and a file 1 GiB. All the images that a process is decoding
// share those 128 megapixels and that 1 GiB, however many cores it has, so large ones wait their turn.
//
// # DICOM
//
// A file may be implicit, explicit, big-endian or deflated, or compressed as RLE, 8-bit JPEG (baseline or extended) or lossless
// JPEG. Its pixels may be grey, RGB, YBR or from a palette, with 8 to 16 bits. JPEG 2000, JPEG-LS and 12-bit JPEG are refused
// by name; GDCM's "gdcmconv --raw IN OUT" decompresses them.
//
// A grey frame is shown in the stages of DICOM PS3.3 C.11. Each stage takes the first choice that the file offers:
//
//  1. A stored number becomes a value through the Modality lookup table, or the rescale slope and intercept. The table of an
//     angiogram or a fluoroscopy image (XA, XRF) is for measuring, and is not applied.
//  2. A value becomes a brightness through the first VOI lookup table; the first window, as LINEAR, LINEAR_EXACT or SIGMOID;
//     the whole range, if there are at most 8 bits; or the frame's least value to its greatest.
//  3. MONOCHROME1 is inverted.
//
// An enhanced object's settings come from the first frame's functional groups, then the shared groups, then the top level.
// Padding, whether one value or a range, is black, and does not count towards the least or greatest value. A damaged table is
// refused. Overlays, shutters and presentation states are ignored.
package imaging
