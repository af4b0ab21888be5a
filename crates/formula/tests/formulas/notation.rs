use flujo_formula::{ColumnUse, Formula};

use crate::{data, gaussian};

#[test]
fn spellings_from_r_bambi_and_brms_give_one_model() {
    let alike: [&[&str]; 11] = [
        &["0 + a", "a - 1", "-1 + a", "a + 0", "1 + a - 1"],
        &["(a + b + x)^2", "(a+b+x)**2", "a + b + x + a:b + a:x + b:x"],
        &["a * b", "a:b + a + b", "a + a:b + b"],
        &["a / b", "a:b + a", "a + b %in% a - b:a + a:b"],
        &["I(x^2)", "I(x**2)", "{x**2}", "np.square(x)", "np.power(x, 2)", "I(-(-x^2))"],
        &["C(k)", "factor(k)", "as.factor(k)", "T(k, 1)", "C(k, contr.treatment)"],
        &[
            "T(a, ref='top')",
            "relevel(factor(a), ref = \"top\")",
            "C(a, levels=c('top', 'low', 'mid'))",
        ],
        &["`año nuevo`", "'año nuevo'", "Q('año nuevo')", "I(`año nuevo`)"],
        &["log2(z)", "log(z, 2)", "log(z, base=2)"],
        &["center(x)", "scale(x, scale=FALSE)"],
        &["b", "I(b == 'yes')", "I('no' != b)", "b['yes']"],
    ];
    let design =
        |right: &str| gaussian(&format!("real ~ {right}"), &data()).design().unwrap().values;
    for spellings in alike {
        for right in spellings {
            crate::assert_close(&design(right), design(spellings[0]).as_slice().unwrap(), right);
        }
    }
}

#[test]
fn group_terms_expand_as_in_lme4() {
    for (right, variables) in [
        ("(1 | a/b)", "1|a_sigma 1|a:b_sigma sigma 1|a 1|a:b"),
        ("(1 | a) + (1 | C(k)) + (1 | a)", "1|a_sigma 1|k_sigma sigma 1|a 1|k"),
        ("(x || a)", "1|a_sigma x|a_sigma sigma 1|a x|a"),
        ("(1 | a) + (0 + x | a)", "1|a_sigma x|a_sigma sigma 1|a x|a"),
        ("(b | a)", "1|a_sigma b(yes)|a_sigma a_corr sigma 1|a b(yes)|a"),
        ("(0 + b || a)", "b(no)|a_sigma b(yes)|a_sigma sigma b(no)|a b(yes)|a"),
        ("hsgp(x, m=10, c=1.5, by=a)", "hsgp(x, by=a)_sigma hsgp(x, by=a)_ell sigma"),
        ("gp(x, z)", "gp(x, z)_sigma gp(x, z)_ell sigma"),
    ] {
        assert_eq!(
            gaussian(&format!("real ~ 0 + {right}"), &data()).variables().join(" "),
            variables
        );
    }
}

#[test]
fn a_formula_knows_its_columns_before_it_sees_data() {
    let formula =
        Formula::parse("y | cens(s) ~ a + log(x) + C(k) + x + (1 | g) + (1 | a); sigma ~ b")
            .unwrap();
    let wanted = [
        ("y", ColumnUse::Numbers),
        ("s", ColumnUse::Any),
        ("a", ColumnUse::Any),
        ("x", ColumnUse::Numbers),
        ("k", ColumnUse::Categories),
        ("g", ColumnUse::Categories),
        ("b", ColumnUse::Any),
    ];
    let wanted = wanted.map(|(name, usage)| (name.to_owned(), usage));
    assert_eq!(formula.columns(), wanted);
}

#[test]
fn a_syntax_error_points_at_its_place() {
    let message = Formula::parse("体重 ~ a + * b").unwrap_err().to_string();
    assert_eq!(message, "expected a name, a number or `(`\n    体重 ~ a + * b\n               ^");
}
