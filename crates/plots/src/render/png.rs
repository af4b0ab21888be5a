//! A scene as pixels, painted by tiny-skia with the outlines of the built-in font.

use std::io::Write;

use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};
use rayon::prelude::*;
use tiny_skia::{FillRule, LineJoin, Paint, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};
use ttf_parser::{Face, OutlineBuilder};

use super::scene::{Anchor, DASH, Path, Pen, Text};
use super::text::{self, FONT};
use crate::error::{PlotError, Result, unsuitable};
use crate::{Color, Figure, Point};

const MOST_PIXELS: f64 = 1e8;

/// Solid lines of more corners than this are painted by [`stroke`](super::stroke).
const LONG_LINE: usize = 100;

/// The image is compressed in pieces of about this many dots, each on its own.
const PIECE: usize = 1 << 18;

/// The settings of a PNG. No font of the system is used, so a figure is the same everywhere.
///
/// The font that is built in, DejaVu Sans, has Latin, Greek, Cyrillic and mathematical signs.
///
/// ```
/// let figure = flujo_plots::histogram(&[1.0, 2.0, 2.0, 3.0])?;
/// let for_print = flujo_plots::Png::default().scale(300.0 / 96.0).encode(&figure)?;
/// assert!(for_print.starts_with(b"\x89PNG"));
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Png<'a> {
    scale: f64,
    font: Option<&'a [u8]>,
}

impl Default for Png<'_> {
    fn default() -> Self {
        Self { scale: 2.0, font: None }
    }
}

impl<'a> Png<'a> {
    /// The number of dots to a pixel of the figure, of which there are 96 to an inch. Default: 2.
    pub fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    /// A TrueType or OpenType font for the characters that the built-in one lacks, such as Chinese.
    pub fn font(self, font: &'a [u8]) -> Self {
        Self { font: Some(font), ..self }
    }

    /// The bytes of the file.
    ///
    /// # Errors
    ///
    /// As for [`Figure::to_svg`]; if the image would have over 10⁸ dots; or if a character is in
    /// neither font, or in a script that is joined or written from the right.
    pub fn encode(&self, figure: &Figure) -> Result<Vec<u8>> {
        let scene = super::scene(figure)?;
        let [width, height] = scene.size.map(|length| (length * self.scale).ceil());
        let pixmap =
            (width * height <= MOST_PIXELS).then(|| Pixmap::new(width as u32, height as u32));
        let mut pixmap = pixmap.flatten().ok_or_else(|| {
            let problem = format!("a PNG cannot be {width} by {height} dots");
            unsuitable(problem, "choose a `Png::scale` that gives from 1 to 10⁸, or save as SVG")
        })?;
        let other_font =
            self.font.map(|font| Face::parse(font, 0)).transpose().map_err(|error| {
                unsuitable(
                    format!("the font cannot be read: {error}"),
                    "give the bytes of a .ttf or .otf file",
                )
            })?;
        pixmap.fill(tiny_skia::Color::WHITE);
        let scale = self.scale as f32;
        let mut painter = Painter { pixmap, zoom: Transform::from_scale(scale, scale), other_font };
        scene.paths.iter().for_each(|path| painter.path(path));
        scene.texts.iter().try_for_each(|text| painter.text(text))?;
        Ok(file(&painter.pixmap, self.scale).expect("writing to memory cannot fail"))
    }
}

struct Painter<'a> {
    pixmap: Pixmap,
    zoom: Transform,
    other_font: Option<Face<'a>>,
}

fn paint(color: Color, opacity: f64) -> Paint<'static> {
    let ([red, green, blue], mut paint) = (color.rgb(), Paint::default());
    paint.set_color_rgba8(red, green, blue, (255.0 * opacity).round() as u8);
    paint
}

fn outline<'a>(parts: impl IntoIterator<Item = &'a [Point]>) -> PathBuilder {
    let mut builder = PathBuilder::new();
    for part in parts {
        builder.move_to(part[0][0] as f32, part[0][1] as f32);
        part[1..].iter().for_each(|&[x, y]| builder.line_to(x as f32, y as f32));
    }
    builder
}

impl Painter<'_> {
    fn fill(&mut self, builder: PathBuilder, paint: &Paint<'_>, transform: Transform) {
        if let Some(path) = builder.finish() {
            self.pixmap.fill_path(&path, paint, FillRule::Winding, transform, None);
        }
    }

    fn path(&mut self, Path { parts, pen, color, opacity }: &Path) {
        let paint = Paint { anti_alias: *pen != Pen::Tiles, ..paint(*color, *opacity) };
        match *pen {
            Pen::Fill | Pen::Tiles => {
                self.fill(outline(parts.iter().map(Vec::as_slice)), &paint, self.zoom)
            }
            Pen::Dots { diameter } => {
                let mut builder = PathBuilder::new();
                for &[x, y] in parts.iter().flatten() {
                    builder.push_circle(x as f32, y as f32, diameter as f32 / 2.0);
                }
                self.fill(builder, &paint, self.zoom);
            }
            Pen::Line { width, dashed } => {
                let pattern = DASH.map(|length| (length * width.max(1.0)) as f32);
                let dash = StrokeDash::new(pattern.to_vec(), 0.0).filter(|_| dashed);
                let stroke = Stroke {
                    width: width as f32,
                    line_join: LineJoin::Round,
                    dash,
                    ..Stroke::default()
                };
                for part in parts {
                    if part.len() > LONG_LINE && !dashed {
                        let zoom = self.zoom.sx;
                        let line: Vec<_> =
                            part.iter().map(|point| point.map(|at| zoom * at as f32)).collect();
                        super::stroke::paint(
                            &mut self.pixmap,
                            &line,
                            zoom * stroke.width,
                            color.rgb(),
                            *opacity as f32,
                        );
                    } else if let Some(path) = outline([&part[..]]).finish() {
                        self.pixmap.stroke_path(&path, &paint, &stroke, self.zoom, None);
                    }
                }
            }
        }
    }

    fn text(&mut self, Text { text, at, lettering }: &Text) -> Result<()> {
        let before = match lettering.anchor {
            Anchor::Start => 0.0,
            Anchor::Middle => 0.5,
            Anchor::End => 1.0,
        };
        let size = lettering.size as f32;
        let left = (-before * text::width(text, lettering.size)) as f32;
        let mut glyphs = Glyphs { builder: PathBuilder::new(), left, unit: 0.0 };
        for character in text.chars() {
            let refuse = |remedy| PlotError::Character { character, text: text.clone(), remedy };
            if needs_shaping(character) {
                return Err(refuse("its script needs shaping, so save as SVG"));
            }
            let mut fonts = std::iter::once(&*FONT).chain(&self.other_font);
            let (font, glyph) =
                fonts
                    .find_map(|font| Some((font, font.glyph_index(character)?)))
                    .ok_or_else(|| refuse("save as SVG, or give `Png::font` a font that has it"))?;
            glyphs.unit = size / f32::from(font.units_per_em());
            font.outline_glyph(glyph, &mut glyphs);
            glyphs.left += size * text::advance(character) as f32;
        }
        let turn = if lettering.upright { -90.0 } else { 0.0 };
        let transform = self.zoom.pre_translate(at[0] as f32, at[1] as f32).pre_rotate(turn);
        self.fill(glyphs.builder, &paint(lettering.color, 1.0), transform);
        Ok(())
    }
}

/// Hebrew, Arabic and the scripts of South and South-East Asia: glyphs in a row would misspell them.
fn needs_shaping(character: char) -> bool {
    matches!(
        character,
        '\u{590}'..='\u{109f}' | '\u{1780}'..='\u{18af}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'
    )
}

/// A line of text as one path, with its baseline at y = 0.
struct Glyphs {
    builder: PathBuilder,
    left: f32,
    /// Pixels to a unit of the font.
    unit: f32,
}

impl Glyphs {
    fn place(&self, x: f32, y: f32) -> (f32, f32) {
        (self.left + self.unit * x, -self.unit * y)
    }
}

impl OutlineBuilder for Glyphs {
    fn move_to(&mut self, x: f32, y: f32) {
        let (x, y) = self.place(x, y);
        self.builder.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let (x, y) = self.place(x, y);
        self.builder.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let ((x1, y1), (x, y)) = (self.place(x1, y1), self.place(x, y));
        self.builder.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let ((x1, y1), (x2, y2), (x, y)) =
            (self.place(x1, y1), self.place(x2, y2), self.place(x, y));
        self.builder.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.builder.close();
    }
}

/// The rows of an opaque image as one zlib stream. Flat colours deflate well without a filter.
fn deflate(pixmap: &Pixmap) -> std::io::Result<Vec<u8>> {
    let width = pixmap.width() as usize;
    let pieces = pixmap.pixels().par_chunks(PIECE.div_ceil(width) * width).map(|pixels| {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
        let mut line = vec![0; 1 + 3 * width];
        for row in pixels.chunks(width) {
            for (rgb, pixel) in line[1..].as_chunks_mut().0.iter_mut().zip(row) {
                *rgb = [pixel.red(), pixel.green(), pixel.blue()];
            }
            encoder.write_all(&line)?;
        }
        // A flush ends the blocks on a whole byte, where those of the next piece can follow.
        encoder.flush()?;
        let (end, length) = (encoder.get_ref().len(), encoder.total_in());
        encoder.finish().map(|piece| (piece, end, length))
    });
    // Adler-32 is the sum of 1 and the bytes, with the sum of those running sums (RFC 1950).
    const MODULUS: u64 = 65_521;
    let (mut stream, mut sum, mut sums) = (Vec::new(), 1, 0);
    for (piece, end, length) in pieces.collect::<std::io::Result<Vec<_>>>()? {
        let start = if stream.is_empty() { 0 } else { 2 };
        stream.extend(&piece[start..end]);
        let check = u32::from_be_bytes(*piece.last_chunk().expect("a stream ends in its check"));
        let before = sum + MODULUS - 1;
        sums = (sums + u64::from(check >> 16) + length * before) % MODULUS;
        sum = (before + u64::from(check & 0xffff)) % MODULUS;
    }
    // An empty block, marked as the last.
    stream.extend([1, 0, 0, 0xff, 0xff]);
    stream.extend([sums, sum].into_iter().flat_map(|half| (half as u16).to_be_bytes()));
    Ok(stream)
}

/// An opaque image as 8-bit RGB with its resolution.
fn file(pixmap: &Pixmap, scale: f64) -> std::io::Result<Vec<u8>> {
    let [width, height, per_metre] =
        [pixmap.width(), pixmap.height(), (scale * 96.0 / 0.0254).round() as u32]
            .map(u32::to_be_bytes);
    let chunks = [
        (b"IHDR", [&width[..], &height, &[8, 2, 0, 0, 0]].concat()),
        (b"pHYs", [&per_metre[..], &per_metre, &[1]].concat()),
        (b"IDAT", deflate(pixmap)?),
        (b"IEND", Vec::new()),
    ];
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (kind, data) in chunks {
        let mut crc = Crc::new();
        crc.update(kind);
        crc.update(&data);
        let [length, check] = [data.len() as u32, crc.sum()].map(u32::to_be_bytes);
        file.extend([&length[..], kind, &data, &check].concat());
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn the_pieces_inflate_as_one_stream_with_a_valid_check() {
        for (width, height) in [(1, 1), (701, 1000)] {
            let mut pixmap = Pixmap::new(width, height).unwrap();
            let mut expected = Vec::<u8>::new();
            for (at, dot) in pixmap.data_mut().as_chunks_mut::<4>().0.iter_mut().enumerate() {
                *dot = [at as u8, (at / 999) as u8, (at % 251 * (at % 241)) as u8, 255];
                expected.extend(at.is_multiple_of(width as usize).then_some(0_u8));
                expected.extend(&dot[..3]);
            }
            let (stream, mut found) = (deflate(&pixmap).unwrap(), Vec::new());
            let mut decoder = flate2::read::ZlibDecoder::new(&stream[..]);
            decoder.read_to_end(&mut found).unwrap();
            assert!(found == expected);
            assert_eq!(decoder.total_in(), stream.len() as u64);
        }
    }
}
