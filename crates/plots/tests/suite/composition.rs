//! Grids, overlays, shared and logarithmic axes, and reference lines.

use flujo_plots::{self as plots, Color, Figure, Mark, Panel};

use crate::support::*;

fn line(points: [[f64; 2]; 2]) -> Figure {
    Figure::from(Panel::new("x", "y")).with(Mark::line(points))
}

/// Where each piece of text with these words is centred across the page.
fn across(figure: &Figure, text: &str) -> Vec<f64> {
    let (_, words) = words(&figure.to_svg().unwrap());
    words
        .iter()
        .filter(|word| word.text == text)
        .map(|word| word.min[0].midpoint(word.max[0]))
        .collect()
}

#[test]
fn shared_axes_have_one_range_and_one_set_of_labels() {
    let column =
        Figure::grid([line([[0.0, 0.1], [40.0, 0.2]]), line([[0.0, 0.1], [100.0, 0.2]])], 1);
    let apart = across(&column, "40");
    assert!(apart.len() == 2 && apart[0] > apart[1] + 100.0);
    assert_eq!(across(&column.share_x(), "40"), apart[1..]);
}

#[test]
fn a_grid_keeps_the_groups_of_its_figures_apart() {
    let shared =
        || Figure::grid([line([[0.0; 2], [1.0; 2]]), line([[0.0; 2], [2.0; 2]])], 2).share_y();
    let figure = Figure::grid([shared().title("first"), shared()], 2);
    let groups: Vec<_> = figure.panels.iter().map(|panel| panel.y.group.unwrap()).collect();
    assert!(groups[0] == groups[1] && groups[1] != groups[2] && groups[2] == groups[3]);
    assert!(readable(&figure).contains("first"));
}

#[test]
fn an_overlay_takes_new_colours_and_names() {
    let kde = |index| plots::kde(&normals(100, index)).unwrap();
    let figure = kde(0).named("before").overlay(kde(1).named("after")).unwrap();
    let marks: Vec<_> =
        figure.panels[0].marks.iter().map(|mark| (mark.label.as_str(), mark.color)).collect();
    assert_eq!(marks, [("before", Color::Series(0)), ("after", Color::Series(1))]);
    assert!(readable(&figure).contains("before after"));

    let forest = |name| plots::forest(&trace(), &[name]).unwrap();
    assert_refused(forest("mu").overlay(forest("tau")), "different categories");
    assert_refused(kde(0).overlay(forest("mu")), "3 panels to overlay");
}

#[test]
fn a_log_axis_spaces_powers_evenly_and_counts_what_it_cannot_show() {
    let figure =
        line([[1.0, 0.1], [1e4, 0.2]]).with(Mark::points([[0.0, 0.15], [-1.0, 0.15]])).log_x();
    let [ten, hundred, thousand] = ["10", "100", "1000"].map(|label| across(&figure, label)[0]);
    assert_close(hundred - ten, thousand - hundred, 0.3);
    assert!(readable(&figure).contains("not positive on a log axis: 2."));
    assert!(readable(&line([[1e-30, 0.0], [1e30, 1.0]]).log_x()).contains("10⁻²⁰"));
}

#[test]
fn the_labels_of_close_reference_lines_avoid_each_other() {
    let names = ["a cell", "a whale", "the Earth", "the Sun"];
    let figure =
        names.iter().fold(line([[0.0; 2], [1.0; 2]]), |figure, name| figure.vertical(0.5, name));
    let text = readable(
        &figure.horizontal(0.99, "nearly all").interval(0.2, 0.3, "boundary").rug(&[0.1], "dates"),
    );
    assert!(
        names.iter().chain(&["nearly all", "boundary", "dates"]).all(|name| text.contains(name)),
        "{text}"
    );
}

#[test]
fn bad_settings_are_refused() {
    let figure = || line([[0.0; 2], [1.0; 2]]);
    assert_refused(figure().x_limits(2.0, 1.0).to_svg(), "cannot run from 2 to 1");
    assert_refused(figure().y_limits(0.0, f64::NAN).to_svg(), "finite limits");
    assert_refused(figure().width(f64::NAN).to_svg(), "the width is NaN");
    assert_refused(figure().columns(0).to_svg(), "columns is 0");
    assert_refused(Figure::grid([], 2).to_svg(), "panels is 0");
    assert_refused(Figure::grid(vec![figure(); 6], 6).width(300.0).to_svg(), "do not fit");
}
