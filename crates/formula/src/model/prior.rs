//! A prior's family with its numbers: read from text, checked, printed and stated.

use flujo_core::{Dimension, UnknownName};
use flujo_distributions::{
    Beta, Cauchy, Density, Exponential, Flat, Gamma, HalfCauchy, HalfFlat, HalfNormal,
    HalfStudentT, InverseGamma, LKJ, Laplace, LogNormal, Logistic, Normal, ParameterError,
    Parameters, StudentT, Truncated, Uniform, Weibull,
};
use flujo_model::{Around, Builder, Distribution, Expr};

use crate::error::Result;
use crate::notation::{Argument, Node, folded, numbers};

/// Each parameter's names, and its value if it is left out.
type Signature = &'static [(&'static str, f64)];

const NEEDED: f64 = f64::NAN;
const MU: (&str, f64) = ("mu|mean|loc|location", 0.0);
const SIGMA: (&str, f64) = ("sigma|sd|scale", 1.0);
const NU: (&str, f64) = ("nu|df", NEEDED);
const SHAPE: (&str, f64) = ("alpha|shape", NEEDED);

/// The families, each with its other names, its signature, and its constructor over `$real`.
macro_rules! families {
    ($real:ident, $a:ident: $($name:ident $aliases:tt $signature:expr => $new:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Family { $($name,)* Lkj, Fixed }

        const FAMILIES: &[(Family, &str, &[&str], Signature)] = &[
            $((Family::$name, stringify!($name), &$aliases, &$signature),)*
            (Family::Lkj, "LKJ", &["lkjcorr"], &[("eta", 1.0)]),
            (Family::Fixed, "Fixed", &["constant"], &[("value", NEEDED)]),
        ];

        impl Family {
            /// The bounds of the support, if the numbers are valid.
            fn support(self, $a: &[f64]) -> std::result::Result<[f64; 2], ParameterError> {
                type $real<'g> = f64;
                match self {
                    $(Self::$name => $new.map(|prior| [prior.support().lower, prior.support().upper]),)*
                    Self::Lkj => LKJ::<f64>::new(2, $a[0]).map(|_| [-1.0, 1.0]),
                    Self::Fixed => Ok([$a[0]; 2]),
                }
            }

            fn declare<'g>(self, $a: &[Expr<'g>], place: Place<'_, 'g>) -> Expr<'g> {
                type $real<'g> = Expr<'g>;
                match self {
                    $(Self::$name => place.declare($new),)*
                    Self::Lkj => {
                        let prior = LKJ::<Expr>::new(place.dimensions[0].length(), $a[0]);
                        place.m.param_over(place.name, place.dimensions.to_vec(), prior)
                    }
                    Self::Fixed => $a[0],
                }
            }
        }
    };
}

families! { R, a:
    Normal ["gaussian", "n"] [MU, SIGMA] => Normal::<R>::new(a[0], a[1]),
    StudentT ["t", "student"] [NU, MU, SIGMA] => StudentT::<R>::new(a[0], a[1], a[2]),
    Cauchy [] [("alpha|mu|location", 0.0), ("beta|sigma|scale", 1.0)] => Cauchy::<R>::new(a[0], a[1]),
    Laplace ["doubleexponential"] [MU, ("b|sigma|scale", 1.0)] => Laplace::<R>::new(a[0], a[1]),
    Logistic [] [MU, ("s|sigma|scale", 1.0)] => Logistic::<R>::new(a[0], a[1]),
    Flat [] [] => Flat::<R>::new(),
    HalfNormal [] [SIGMA] => HalfNormal::<R>::new(a[0]),
    HalfStudentT ["halft"] [NU, SIGMA] => HalfStudentT::<R>::new(a[0], a[1]),
    HalfCauchy [] [("beta|sigma|scale", 1.0)] => HalfCauchy::<R>::new(a[0]),
    HalfFlat [] [] => HalfFlat::<R>::new(),
    Exponential [] [("lam|rate|lambda", NEEDED)] => Exponential::<R>::new(a[0]),
    Gamma [] [SHAPE, ("beta|rate", NEEDED)] => Gamma::<R>::new(a[0], a[1]),
    InverseGamma ["invgamma"] [SHAPE, ("beta|scale", NEEDED)] => InverseGamma::<R>::new(a[0], a[1]),
    LogNormal [] [("mu", 0.0), ("sigma", 1.0)] => LogNormal::<R>::new(a[0], a[1]),
    Weibull [] [SHAPE, ("beta|scale", NEEDED)] => Weibull::<R>::new(a[0], a[1]),
    Beta [] [("alpha", NEEDED), ("beta", NEEDED)] => Beta::<R>::new(a[0], a[1]),
    Uniform [] [("lower", 0.0), ("upper", 1.0)] => Uniform::<R>::new(a[0], a[1]),
    TruncatedNormal [] [MU, SIGMA, ("lower", f64::NEG_INFINITY), ("upper", f64::INFINITY)] =>
        Truncated::<_, R>::new(Normal::<R>::new(a[0], a[1]), a[2], a[3]),
}

/// Where and how a variable is stated.
#[derive(Clone, Copy)]
pub(super) struct Place<'b, 'g> {
    pub m: &'b Builder<'g>,
    pub around: Around<'b, 'g>,
    pub name: &'b str,
    pub dimensions: &'b [Dimension],
    pub is_ordered: bool,
}

impl<'g> Place<'_, 'g> {
    fn declare<Kind>(self, prior: impl Distribution<'g, Kind>) -> Expr<'g> {
        match self.is_ordered {
            true => self.around.ordered(self.name, self.dimensions.to_vec(), prior),
            false => self.around.param(self.name, self.dimensions.to_vec(), prior),
        }
    }
}

/// One number for all elements, or an array with one for each.
pub(super) fn constant<'g>(m: &Builder<'g>, values: &[f64], dimensions: &[Dimension]) -> Expr<'g> {
    match dimensions {
        _ if is_uniform(values) => values[0].into(),
        [rows, columns] => m.constant(values).reshape((rows.length(), columns.length())),
        _ => m.constant(values),
    }
}

fn is_uniform(values: &[f64]) -> bool {
    values.iter().all(|value| *value == values[0])
}

#[derive(Clone, Debug)]
pub(super) struct Prior {
    pub family: Family,
    /// For each parameter: one number, or one for each element.
    pub arguments: Vec<Vec<f64>>,
}

impl Prior {
    pub(super) fn new(family: Family, arguments: &[f64]) -> Self {
        Self { family, arguments: arguments.iter().map(|&argument| vec![argument]).collect() }
    }

    pub(super) fn read(node: &Node) -> Result<Self> {
        if let Ok(values) = numbers(node) {
            return Self { family: Family::Fixed, arguments: vec![values] }.checked(node);
        }
        let (name, given) = node.call().unwrap_or((node.column().unwrap_or_default(), &[]));
        let wanted = folded(name);
        let known = FAMILIES.iter().find(|f| folded(f.1) == wanted || f.2.contains(&&*wanted));
        let &(family, name, _, signature) = known.ok_or_else(|| {
            let known = FAMILIES.iter().map(|family| family.1);
            node.error(UnknownName::new("prior", name, known).to_string())
        })?;
        let has_mean =
            given.iter().any(|one| matches!(one.keyword.as_deref(), Some("mu" | "mean")));
        let by_moments =
            has_mean && matches!(family, Family::Gamma | Family::InverseGamma | Family::Beta);
        let signature =
            if by_moments { &[("mu|mean", NEEDED), ("sigma|sd", NEEDED)] } else { signature };
        let names: Vec<_> = signature.iter().map(|parameter| parameter.0).collect();
        let argument =
            |(given, &(names, default)): (Option<&Node>, &(&str, f64))| match given {
                Some(given) => numbers(given),
                None if default.is_nan() => Err(node
                    .error(format!("{name} needs `{}`", names.split('|').next().unwrap_or(names)))),
                None => Ok(vec![default]),
            };
        let bound = Argument::bind_all(name, given, &names)?;
        let mut arguments: Vec<_> =
            bound.into_iter().zip(signature).map(argument).collect::<Result<_>>()?;
        if by_moments {
            let (&[mean], &[sd]) = (&arguments[0][..], &arguments[1][..]) else {
                return Err(node.error("expected one mean and one standard deviation"));
            };
            let named = match family {
                Family::Gamma => Gamma::<f64>::from_mean_sd(mean, sd).map(|prior| prior.named()),
                Family::Beta => Beta::<f64>::from_mean_sd(mean, sd).map(|prior| prior.named()),
                _ => InverseGamma::<f64>::from_mean_sd(mean, sd).map(|prior| prior.named()),
            };
            let named = named.map_err(|error| node.error(error.to_string()))?;
            arguments = named.into_iter().map(|parameter| vec![parameter.1]).collect();
        }
        Self { family, arguments }.checked(node)
    }

    fn checked(self, node: &Node) -> Result<Self> {
        if self
            .arguments
            .iter()
            .any(|list| list.is_empty() || ![1, self.length()].contains(&list.len()))
        {
            return Err(
                node.error("each argument is one number, or a list with one for each element")
            );
        }
        self.support().map_err(|error| node.error(error.to_string()))?;
        Ok(self)
    }

    /// The length of its lists.
    pub(super) fn length(&self) -> usize {
        self.arguments.iter().map(Vec::len).max().unwrap_or(1)
    }

    /// The least and the greatest value that any element can take.
    pub(super) fn support(&self) -> std::result::Result<[f64; 2], ParameterError> {
        (0..self.length()).try_fold([f64::INFINITY, f64::NEG_INFINITY], |all, at| {
            let own: Vec<_> = self.arguments.iter().map(|list| list[at % list.len()]).collect();
            self.family.support(&own).map(|[lower, upper]| [lower.min(all[0]), upper.max(all[1])])
        })
    }

    pub(super) fn is_proper(&self) -> bool {
        !matches!(self.family, Family::Flat | Family::HalfFlat)
    }

    /// The arguments that move when the variable does, if moving them is enough.
    pub(super) fn locations(&self) -> Option<&'static [usize]> {
        match self.family {
            Family::Flat => Some(&[]),
            Family::StudentT => Some(&[1]),
            Family::Uniform => Some(&[0, 1]),
            Family::Normal | Family::Cauchy | Family::Laplace | Family::Logistic => Some(&[0]),
            _ => None,
        }
    }

    /// States a variable that has this prior once any `shift` is taken from it.
    pub(super) fn state<'g>(&self, place: Place<'_, 'g>, shift: Option<Expr<'g>>) -> Expr<'g> {
        let arguments = self.arguments.iter().map(|list| constant(place.m, list, place.dimensions));
        let mut arguments: Vec<_> = arguments.collect();
        if let Some(shift) = shift {
            self.locations().into_iter().flatten().for_each(|&at| arguments[at] += shift);
        }
        let value = self.family.declare(&arguments, place);
        let zeros = || {
            let shape: Vec<_> = place.dimensions.iter().map(Dimension::length).collect();
            place.m.constant(ndarray::ArrayD::<f64>::zeros(shape))
        };
        if self.family == Family::Fixed { value + zeros() } else { value }
    }

    /// As it would be read back, but with each list cut after `most` numbers.
    pub(super) fn text(&self, most: usize) -> String {
        let number = |value: &f64| match value.abs() {
            0.0 | 1e-4..1e15 => value.to_string(),
            _ => format!("{value:e}"),
        };
        let list = |values: &Vec<f64>| {
            let mut shown: Vec<_> = values.iter().take(most).map(number).collect();
            shown.extend((values.len() > most).then(|| "…".to_owned()));
            if is_uniform(values) { number(&values[0]) } else { format!("[{}]", shown.join(", ")) }
        };
        let name = FAMILIES.iter().find(|known| known.0 == self.family).map_or("", |known| known.1);
        format!("{name}({})", self.arguments.iter().map(list).collect::<Vec<_>>().join(", "))
    }
}
