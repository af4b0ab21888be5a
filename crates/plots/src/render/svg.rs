//! A scene as compact SVG: whole tenths of a pixel, relative coordinates, and no ids.

use std::fmt::{self, Write};

use flujo_diagnostics::support::escape_html;

use super::scene::{Anchor, DASH, Path, Pen, Scene, Text};
use crate::{Color, Point};

pub(crate) fn write(scene: &Scene) -> String {
    let mut out = String::new();
    document(&mut out, scene).expect("writing to a string cannot fail");
    out
}

fn tenths(pixels: f64) -> i64 {
    (10.0 * pixels).round() as i64
}

fn hex(color: Color) -> String {
    let [red, green, blue] = color.rgb();
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn document(out: &mut String, scene: &Scene) -> fmt::Result {
    let ([width, height], [right, bottom]) = (scene.size, scene.size.map(tenths));
    write!(
        out,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {right} {bottom}" role="img" aria-label="{}"><rect width="{right}" height="{bottom}" fill="#fff"/><g fill="none" stroke-linejoin="round">"##,
        escape_html(&scene.description),
    )?;
    scene.paths.iter().try_for_each(|each| path(out, each))?;
    let ink = hex(Color::Ink);
    write!(out, r#"</g><g font-family="DejaVu Sans,Helvetica,Arial,sans-serif" fill="{ink}">"#)?;
    scene.texts.iter().try_for_each(|each| text(out, each))?;
    out.write_str("</g></svg>")
}

fn path(out: &mut String, Path { parts, pen, color, opacity }: &Path) -> fmt::Result {
    let color = hex(*color);
    match *pen {
        Pen::Line { width, dashed } => {
            write!(out, r#"<path stroke="{color}" stroke-width="{}""#, tenths(width))?;
            if dashed {
                let [dash, gap] = DASH.map(|length| tenths(length * width.max(1.0)));
                write!(out, r#" stroke-dasharray="{dash} {gap}""#)?;
            }
        }
        Pen::Dots { diameter } => {
            let width = tenths(diameter);
            write!(out, r#"<path stroke="{color}" stroke-width="{width}" stroke-linecap="round""#)?;
        }
        Pen::Fill => write!(out, r#"<path fill="{color}""#)?,
        Pen::Tiles => write!(out, r#"<path fill="{color}" shape-rendering="crispEdges""#)?,
    }
    if *opacity < 1.0 {
        let paint = if matches!(pen, Pen::Fill | Pen::Tiles) { "fill" } else { "stroke" };
        write!(out, r#" {paint}-opacity="{}""#, (opacity * 1000.0).round() / 1000.0)?;
    }
    out.write_str(r#" d=""#)?;
    let mut pencil = Pencil { out, at: [0, 0], command: ' ' };
    for part in parts {
        if let Pen::Dots { .. } = pen {
            for &dot in part {
                pencil.go('m', dot)?;
                pencil.out.write_str("h0")?;
            }
        } else {
            pencil.go('m', part[0])?;
            part[1..].iter().try_for_each(|&corner| pencil.go('l', corner))?;
        }
    }
    out.write_str(r#""/>"#)
}

struct Pencil<'a> {
    out: &'a mut String,
    at: [i64; 2],
    command: char,
}

impl Pencil<'_> {
    fn go(&mut self, command: char, to: Point) -> fmt::Result {
        let to = to.map(tenths);
        let [dx, dy] = [to[0] - self.at[0], to[1] - self.at[1]];
        let (command, numbers): (char, &[i64]) = match (command, dx, dy) {
            ('l', _, 0) => ('h', &[dx]),
            ('l', 0, _) => ('v', &[dy]),
            _ => (command, &[dx, dy]),
        };
        // A command that repeats is not written again, and a minus sign parts numbers by itself.
        let mut follows_number = command == self.command && command != 'm';
        if !follows_number {
            self.out.push(command);
        }
        for number in numbers {
            write!(self.out, "{}{number}", if follows_number && *number >= 0 { " " } else { "" })?;
            follows_number = true;
        }
        (self.at, self.command) = (to, command);
        Ok(())
    }
}

fn text(out: &mut String, Text { text, at, lettering }: &Text) -> fmt::Result {
    let [x, y] = at.map(tenths);
    write!(out, r#"<text x="{x}" y="{y}" font-size="{}""#, tenths(lettering.size))?;
    match lettering.anchor {
        Anchor::Start => {}
        Anchor::Middle => out.write_str(r#" text-anchor="middle""#)?,
        Anchor::End => out.write_str(r#" text-anchor="end""#)?,
    }
    if lettering.upright {
        write!(out, r#" transform="rotate(-90 {x} {y})""#)?;
    }
    if lettering.color != Color::Ink {
        write!(out, r#" fill="{}""#, hex(lettering.color))?;
    }
    write!(out, ">{}</text>", escape_html(text))
}
