use flujo::prelude::*;

use crate::{MARKUP, assert_has, fit, line, normals};

fn html(fit: &Fit) -> String {
    fit.report().unwrap().html().to_owned()
}

/// What follows a section's heading, up to the next.
fn section<'h>(html: &'h str, anchor: &str) -> &'h str {
    html.split_once(&format!(r#"<h2 id="{anchor}">"#)).unwrap().1.split("<h2").next().unwrap()
}

#[test]
fn the_verdict_comes_first_and_every_part_follows() {
    let fit = fit(&line(60));
    let page = html(&fit);
    let mut last = page.find("The draws pass every check.").unwrap();
    for anchor in ["model", "prior", "summary", "chains", "posterior", "loo"] {
        let at = page.find(&format!(r#"<h2 id="{anchor}">"#)).unwrap();
        assert!(std::mem::replace(&mut last, at) < at);
        assert_has(section(&page, anchor), &[r#"class="reading""#]);
        assert_eq!(section(&page, anchor).contains("<svg"), anchor != "model");
    }
    let elpd = format!("elpd_loo {:.2}", fit.loo().unwrap().total());
    let mean = format!("<td>{}</td>", fit.summary().cells()[1][1]);
    assert_has(&page, &[&elpd, &mean, "sigma = spread", "<span>10</span>", "LOO-PIT of y"]);
    for unwanted in [r#"class="absent""#, "Worth a look", "<script", "src=", "url(", "href=\"http"]
    {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert!(alone.install(|| html(&fit)) == page);
}

#[test]
fn checks_suit_the_data_and_a_misfit_is_pointed_out() {
    let counts: Vec<_> = (0..100).map(|row| if row % 2 == 0 { 0 } else { 8 + row % 5 }).collect();
    let model = Model::build(|m| {
        m.observe("n", Poisson::new(m.param("rate", Exponential::new(0.1))), &counts);
    });
    let page = html(&fit(&model.unwrap()));
    assert_has(section(&page, "posterior"), &["frequency"]);
    assert_has(page.split("<nav>").next().unwrap(), &["may not suit <code>n</code>", "zeros"]);

    let model = Model::build(|m| {
        m.observe("y", Bernoulli::new(m.param("p", Beta::new(1.0, 1.0))), [0, 1, 1, 0, 1, 1]);
    });
    assert_has(section(&html(&fit(&model.unwrap())), "posterior"), &["predicted probability"]);
}

#[test]
fn an_alarm_and_its_remedy_lead_the_page() {
    let model = Model::build(|m| {
        let sigma = m.param("sigma", Uniform::new(0.0, 10.0));
        m.observe("y", Normal::new(0.0, sigma), [31.0, -54.0, 12.0, 40.0]);
    });
    let fit = fit(&model.unwrap());
    let page = html(&fit).replace("<code>", "`").replace("</code>", "`");
    let remedy = flujo::diagnostics::support::escape_html(&fit.diagnosis().findings()[0].remedy);
    assert_has(page.split("<nav>").next().unwrap(), &["UNRELIABLE", &remedy]);
}

#[test]
fn a_part_that_cannot_be_made_says_why() {
    let y = normals(20, 0);
    let model = |kind: &str| {
        let statements = |m: &Builder<'_>| {
            let mu = match kind {
                "flat" => m.param("mu", Flat::new()),
                _ => m.param("mu", Normal::new(0.0, 1.0)),
            };
            if matches!(kind, "potential" | "unobserved") {
                m.potential("pull", -mu.square());
            }
            if kind != "unobserved" {
                let observed = m.observe("y", Normal::new(mu, 1.0), &y);
                if kind == "weighted" {
                    observed.weighted(2.0);
                }
            }
        };
        Model::build(statements).unwrap()
    };
    for (kind, anchor, reason) in [
        ("flat", "prior", "<code>mu</code> has an improper prior"),
        ("potential", "prior", "the potential <code>pull</code>"),
        ("weighted", "posterior", "has weights"),
        ("unobserved", "posterior", "no observed variable"),
        ("unobserved", "loo", "no observed rows"),
    ] {
        let page = html(&fit(&model(kind)));
        assert_has(section(&page, anchor), &[r#"class="absent""#, reason]);
        assert_has(section(&page, "summary"), &["<table>", "<svg"]);
    }
    let page = html(&model("plain").fit(MaximumAPosteriori::default()).unwrap());
    for anchor in ["chains", "posterior", "loo"] {
        assert_has(section(&page, anchor), &["single point"]);
    }
    assert_has(section(&page, "prior"), &["<svg"]);
    let page = html(&model("plain").fit(LaplaceApproximation::default().seed(1)).unwrap());
    assert_has(section(&page, "chains"), &["no order"]);
}

#[test]
fn of_many_quantities_the_worst_are_shown() {
    let model = Model::build(|m| {
        m.observe(
            "y",
            Normal::new(m.param_over("a", 3000, Normal::new(0.0, 1.0)), 1.0),
            normals(3000, 0),
        );
    });
    let mut fit = model.unwrap().fit(Nuts::default().seed(1).draws(200)).unwrap();
    let drifting = (0..800).map(f64::from).collect();
    let drifting = ndarray::Array3::from_shape_vec((4, 200, 1), drifting).unwrap();
    let variable = flujo::core::Variable::new("drift", flujo::core::Role::Derived, Vec::new());
    fit.trace_mut().insert(variable, drifting).unwrap();
    let page = html(&fit);
    let (shown, folded) = section(&page, "summary").split_once("<details>").unwrap();
    assert_has(shown, &[r#"</thead><tr><th scope="row">drift</th>"#, "3,001 quantities"]);
    assert_eq!([shown, folded].map(|part| part.matches(r#"scope="row""#).count()), [10, 2000]);
    assert_has(folded, &["The last 991 are left out"]);
    assert_has(section(&page, "chains"), &[">drift<"]);
    assert!(page.len() < 1_500_000, "{}", page.len());
}

#[test]
fn a_small_model_gets_a_few_repairs_and_no_more() {
    // Each row has a step of its own, so every k is high, and no step can be integrated out.
    let own_levels = |rows: usize| {
        let model = Model::build(|m| {
            let level = m.param_over("level", rows, Normal::new(0.0, 1.0));
            m.observe("y", Normal::new(level.cumulative_sum(), 0.3), normals(rows, 0));
        });
        html(&fit(&model.unwrap()))
    };
    let page = own_levels(3);
    assert_has(&page, &["Repaired by", "LOO-PIT of y"]);
    assert!(!page.contains("UNRELIABLE"));

    let page = own_levels(40);
    assert_has(section(&page, "loo"), &["Repaired by", "A report limits its repairs"]);
    let heading = section(&page, "loo").split_once(" draws, ").unwrap().1;
    let refits: usize = heading.split(' ').next().unwrap().parse().unwrap();
    assert!(refits < 10, "{refits}");
}

#[test]
fn what_is_left_out_is_said_and_the_bar_for_ess_suits_the_chains() {
    let model = Model::build(|m| {
        for index in 0..9 {
            let mu = m.param(&format!("mu{index}"), Normal::new(0.0, 1.0));
            if index < 5 {
                let z = m.param_over(&format!("z{index}"), 2, Normal::new(0.0, 0.1));
                m.observe(&format!("y{index}"), Normal::new(mu + z, 5.0), [0.3, -0.2]);
            }
        }
    });
    let fit = model.unwrap().fit(Nuts::default().seed(1).chains(8).draws(200)).unwrap();
    let parts = ["are at least 800", "matrices are left out: <code>z4</code>"];
    assert_has(section(&html(&fit), "summary"), &parts);
    let both = comparison_report(&[("a", &fit), ("b", &fit)]).unwrap();
    assert_has(both.html(), &["More shared scalars are left", "More observed variables are left"]);
}

#[test]
fn long_data_are_sampled() {
    let page = html(&fit(&line(100_000)));
    for anchor in ["prior", "posterior"] {
        assert_has(section(&page, anchor), &["20,000 of the 100,000", "<svg"]);
    }
    assert_has(section(&page, "loo"), &["too long"]);
    assert!(page.len() < 1_500_000, "{}", page.len());
}

#[test]
fn names_and_labels_stay_text() {
    let name = |prefix: &str| format!("{prefix}{MARKUP}");
    let model = Model::build(|m| {
        let group = m.factor(&name("g"), [MARKUP, "日本語", MARKUP, "`<b>`"]);
        let level = m.param_over(&name("p"), &group, Normal::new(0.0, m.data(&name("c"), 1.0)));
        m.param(&name("unused"), Normal::new(0.0, 1.0));
        m.observe(&name("y"), Normal::new(level.take(&group), 1.0), [0.1, 0.5, -0.3, 0.2]);
    });
    let fit = fit(&model.unwrap());
    let both = comparison_report(&[(MARKUP, &fit), ("<b>", &fit)]).unwrap();
    for page in [html(&fit).as_str(), both.html()] {
        assert!(!page.contains("<script") && !page.contains("<b>") && !page.contains(r#""a&"#));
        assert_has(page, &["&lt;script&gt;alert(&quot;a&amp;b&quot;)"]);
    }
}

#[test]
fn a_comparison_ranks_what_it_can() {
    let (model, y) = (line(60), line(60).outcomes().unwrap().remove(0).values);
    let flat = Model::build(|m| {
        m.observe("y", Normal::new(m.param("a", Normal::new(0.0, 10.0)), 2.0), &y);
    });
    let (sloped, flat, other) = (fit(&model), fit(&flat.unwrap()), fit(&line(61)));
    let mode = model.fit(MaximumAPosteriori::default()).unwrap();
    let report = comparison_report(&[("flat", &flat), ("mode", &mode), ("line", &sloped)]).unwrap();
    let table = compare(&[("flat", &flat), ("line", &sloped)]).unwrap();
    let table = flujo::diagnostics::support::html_table(&table.cells(), "");
    let parts = ["<code>line</code> predicts best", "<code>mode</code> has no score", &table];
    assert_has(report.html(), &parts);
    assert_has(section(report.html(), "estimates"), &["<svg"]);

    let report = comparison_report(&[("a", &sloped), ("b", &other)]).unwrap();
    assert_has(report.html(), &["cannot be ranked", "<svg"]);
    assert!(comparison_report(&[("a", &sloped)]).is_err());
    assert!(comparison_report(&[("a", &sloped), ("a", &flat)]).is_err());
    let missing = std::env::temp_dir().join("flujo-no-such-folder/report.html");
    assert_has(
        &report.save(missing).unwrap_err().to_string(),
        &["cannot be written", "report.html"],
    );
}
