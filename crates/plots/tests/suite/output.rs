//! The files: marks land where the axes say, and text stays text.

use flujo_diagnostics::Summary;
use flujo_model_comparison::{Elpd, compare};
use flujo_plots::{self as plots, Color, Figure, Mark, Panel};

use crate::support::*;

const MARKUP: &str = r#"<b a="'">&amp;$x$"#;

/// A red dot at (30, 0.6), and where the tick labels 30 and 0.6 say that it should be.
fn red_dot(sideways: bool) -> (Figure, [f64; 2]) {
    let dot = Mark::points([[30.0, 0.6]]).color(Color::Rgb([255, 0, 0]));
    let figure =
        Figure::from(Panel::new("x", "y").with(dot)).x_limits(20.0, 70.0).y_limits(0.0, 1.0);
    let figure = if sideways { figure.sideways() } else { figure };
    let (_, words) = words(&figure.to_svg().unwrap());
    let labels = if sideways { ["0.6", "30"] } else { ["30", "0.6"] };
    let place = [0, 1].map(|axis| {
        let word = words.iter().find(|word| word.text == labels[axis]).unwrap();
        word.min[axis].midpoint(word.max[axis])
    });
    (figure, place)
}

#[test]
fn a_dot_in_an_svg_is_in_line_with_its_ticks() {
    for sideways in [false, true] {
        let (figure, place) = red_dot(sideways);
        let svg = figure.to_svg().unwrap();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let dot = document
            .descendants()
            .find(|node| node.attribute("stroke") == Some("#ff0000"))
            .unwrap();
        let numbers = dot.attribute("d").unwrap().split(['m', ' ', 'h']).skip(1);
        numbers
            .zip(place)
            .for_each(|(number, at)| assert_close(number.parse::<f64>().unwrap() / 10.0, at, 1.0));
    }
}

#[test]
fn an_svg_can_stand_in_any_page() {
    let svg = plots::trace(&trace(), &[]).unwrap().to_svg().unwrap();
    for node in
        roxmltree::Document::parse(&svg).unwrap().descendants().filter(roxmltree::Node::is_element)
    {
        assert!(["svg", "g", "rect", "path", "text"].contains(&node.tag_name().name()));
        assert!(
            node.attributes()
                .all(|attribute| attribute.name() != "id" && !attribute.value().contains("url("))
        );
    }
}

#[test]
fn markup_in_names_stays_text() {
    let trace = trace_of(MARKUP, &matrix(2, 100, 0));
    let figure =
        plots::posterior(&trace, &[]).unwrap().title(MARKUP).vertical(0.0, MARKUP).note(MARKUP);
    let svg = figure.rug(&[0.0], MARKUP).to_svg().unwrap();
    assert_eq!(words(&svg).1.iter().filter(|word| word.text == MARKUP).count(), 5);
    assert_eq!(
        roxmltree::Document::parse(&svg).unwrap().root_element().attribute("aria-label"),
        Some(MARKUP)
    );

    let elpd = Elpd::from_pointwise(&[-1.0, -2.0]).unwrap();
    let tables = [
        Summary::of(&trace).to_html(),
        compare(&[(MARKUP, &elpd), ("other", &elpd)]).unwrap().to_html(),
    ];
    for html in tables.map(|table| format!("<div>{table}</div>")) {
        let document = roxmltree::Document::parse(&html).unwrap();
        assert!(
            document
                .descendants()
                .any(|node| node.has_tag_name("th") && node.text() == Some(MARKUP))
        );
        assert!(!document.descendants().any(|node| node.has_tag_name("b")));
    }
}

#[test]
fn a_file_takes_the_format_of_its_name() {
    let (figure, _) = red_dot(false);
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("red_dot.SVG");
    figure.save(&path).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), figure.to_svg().unwrap());
    assert_refused(figure.save(path.with_extension("pdf")), "end the name in `.svg`");
    assert_refused(figure.save(path.join("within.svg")), "cannot write");
}

#[cfg(feature = "png")]
mod png {
    use std::io::Read;

    use flujo_plots::Png;

    use super::*;

    /// The rows of an unfiltered RGB image.
    fn decode(file: &[u8]) -> Vec<Vec<[u8; 3]>> {
        let number = |at: usize| u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) as usize;
        assert!(file.ends_with(b"IEND\xae\x42\x60\x82"));
        let start = file.windows(4).position(|kind| kind == b"IDAT").unwrap();
        let mut bytes = Vec::new();
        flate2::read::ZlibDecoder::new(&file[start + 4..][..number(start - 4)])
            .read_to_end(&mut bytes)
            .unwrap();
        let rows: Vec<_> =
            bytes.chunks(1 + 3 * number(16)).map(|row| row[1..].as_chunks().0.to_vec()).collect();
        assert_eq!(rows.len(), number(20));
        rows
    }

    #[test]
    fn a_png_has_the_marks_and_the_text_of_the_svg() {
        let (figure, [x, y]) = red_dot(false);
        let figure = figure.title("σ, Ж and ≤");
        let (size, words) = words(&figure.to_svg().unwrap());
        let rows = decode(&figure.to_png().unwrap());
        assert_eq!([rows[0].len() as f64, rows.len() as f64], size.map(|length| 2.0 * length));
        for word in words {
            let [x, y] =
                [0, 1].map(|axis| (2.0 * word.min[axis]) as usize..(2.0 * word.max[axis]) as usize);
            assert!(
                rows[y].iter().any(|row| row[x.clone()].iter().any(|pixel| pixel[2] < 80)),
                "{word:?}"
            );
        }
        let rows = decode(&Png::default().scale(3.0).encode(&figure.title("")).unwrap());
        assert_eq!(rows[(3.0 * y) as usize][(3.0 * x) as usize], [255, 0, 0]);
    }

    #[test]
    fn a_png_refuses_text_that_it_would_garble() {
        let titled = |title| red_dot(false).0.title(title);
        assert_refused(titled("体重").to_png(), "cannot show `体` in `体重`; save as SVG");
        assert_refused(titled("وزن").to_png(), "needs shaping");
        // The mathematical italics are in DejaVu Serif alone.
        assert_refused(titled("𝑥").to_png(), "`Png::font`");
        let serif = Png::default().font(dejavu::serif::regular());
        assert_ne!(serif.encode(&titled("𝑥")).unwrap(), serif.encode(&titled("𝑦")).unwrap());
        assert_refused(Png::default().font(b"no font").encode(&titled("")), "cannot be read");
        for scale in [0.0, -1.0, f64::NAN, 1e6] {
            assert_refused(Png::default().scale(scale).encode(&titled("")), "a PNG cannot be");
        }
    }
}
