//! Finding the values that are used only as `offset + factor · value`.

use flujo_math::Function::{Add, Div, Mul, Sub};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Expr, Graph, NodeId, Op, Recording};
use crate::Shape;
use crate::order::reachable;

/// A value's uses are followed through at most this many nodes.
const MOST_STEPS: usize = 256;

/// What every use of a value multiplies it by and then adds to it, element by element. Each part
/// is a scalar or has the value's shape.
#[derive(Clone, Debug)]
pub struct Scaling<'g> {
    /// The product of the factors. It depends on a variable.
    pub factor: Expr<'g>,
    /// The terms that are added, of those that depend on a variable.
    pub offsets: Vec<Expr<'g>>,
}

/// What has been done to a value on one way to a root.
#[derive(Clone, Default)]
struct Path {
    /// Each factor, and whether it divides.
    factors: Vec<(NodeId, bool)>,
    offsets: Vec<NodeId>,
    /// Its elements have been taken into rows, so that only scalars still line up with them.
    is_gathered: bool,
    /// It has met a factor that is not in `factors`, so that later terms are not its offsets.
    is_weighted: bool,
    has_been_added: bool,
}

/// The part of a graph that some roots need, read from the operands up.
struct Uses<'r> {
    recording: &'r Recording,
    roots: FxHashSet<NodeId>,
    users: FxHashMap<NodeId, Vec<NodeId>>,
    varying: FxHashSet<NodeId>,
}

impl Graph {
    /// For each of `values`, the scaling that lies on every way from it to `roots`, if there is one.
    pub fn scalings<'g>(
        &'g self,
        values: &[Expr<'g>],
        roots: &[Expr<'g>],
    ) -> Vec<Option<Scaling<'g>>> {
        let ids = |exprs: &[Expr<'g>]| exprs.iter().map(|&expr| self.id(expr)).collect::<Vec<_>>();
        let (values, roots) = (ids(values), ids(roots));
        let paths: Vec<_> = {
            let recording = self.recording.borrow();
            let uses = Uses::new(&recording, &roots);
            values.iter().map(|&value| uses.common_path(value)).collect()
        };
        let scaling = |path: Path| Scaling {
            factor: path.factors.iter().fold(1.0.into(), |product: Expr<'g>, &(id, divides)| {
                if divides { product / self.expr(id) } else { product * self.expr(id) }
            }),
            offsets: path.offsets.iter().map(|&id| self.expr(id)).collect(),
        };
        paths.into_iter().map(|path| path.map(scaling)).collect()
    }

    /// For each pair of a value and an offset, the nodes that are `value − offset`.
    pub fn differences<'g>(&'g self, pairs: &[(Expr<'g>, Expr<'g>)]) -> Vec<Vec<NodeId>> {
        let ids = pairs.iter().enumerate();
        let wanted: FxHashMap<_, _> =
            ids.map(|(at, &(value, offset))| (self.id(value), (at, self.id(offset)))).collect();
        let (recording, mut found) = (self.recording.borrow(), vec![Vec::new(); pairs.len()]);
        let is_same = |a: NodeId, b: NodeId| match (&recording[a].op, &recording[b].op) {
            (Op::Number(a), Op::Number(b)) => a == b,
            _ => a == b,
        };
        for (id, node) in recording.nodes.iter().enumerate() {
            if let (Op::Map(Sub), &[value, offset]) = (&node.op, &node.operands[..])
                && let Some(&(at, own)) = wanted.get(&value)
                && is_same(offset, own)
            {
                found[at].push(NodeId(id));
            }
        }
        found
    }
}

impl<'r> Uses<'r> {
    fn new(recording: &'r Recording, roots: &[NodeId]) -> Self {
        let (mut users, mut varying) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for id in reachable(roots, |id, pending| pending.extend(recording.operands(id))) {
            let operands = recording.operands(id);
            operands.iter().for_each(|&operand| users.entry(operand).or_default().push(id));
            if matches!(recording[id].op, Op::Variable(_))
                || operands.iter().any(|operand| varying.contains(operand))
            {
                varying.insert(id);
            }
        }
        Self { recording, roots: roots.iter().copied().collect(), users, varying }
    }

    /// The factors and offsets that all the ways from `value` have in common.
    fn common_path(&self, value: NodeId) -> Option<Path> {
        let mut common: Option<Path> = None;
        let mut end = |path: &Path| match &mut common {
            None => common = Some(path.clone()),
            Some(common) => {
                if common.factors != path.factors {
                    common.factors.retain(|factor| path.factors.contains(factor));
                    common.offsets.clear();
                }
                if !path.offsets.starts_with(&common.offsets) {
                    common.offsets.retain(|offset| path.offsets.contains(offset));
                }
            }
        };
        let (mut pending, mut steps) = (vec![(value, Path::default())], 0);
        while let Some((id, path)) = pending.pop() {
            if self.roots.contains(&id) {
                end(&path);
            }
            for &user in self.users.get(&id).into_iter().flatten() {
                steps += 1;
                match self.follow(id, user, &path).filter(|_| steps < MOST_STEPS) {
                    Some(longer) => pending.push((user, longer)),
                    None => end(&path),
                }
            }
        }
        common.filter(|path| path.factors.iter().any(|(id, _)| self.varying.contains(id)))
    }

    /// The path after one more node, unless that does something else than scale, shift or gather.
    fn follow(&self, id: NodeId, user: NodeId, path: &Path) -> Option<Path> {
        let (node, mut path) = (&self.recording[user], path.clone());
        let other = node.operands.iter().copied().find(|&operand| operand != id);
        let is_first = node.operands[0] == id;
        path.is_gathered |= node.shape != self.recording[id].shape;
        match node.op {
            Op::Alias => {}
            Op::Take | Op::Pick | Op::Item(..) | Op::Slice(..) if is_first => {
                path.is_gathered = true;
            }
            Op::Map(function @ (Mul | Div))
                if !path.has_been_added && (function == Mul || is_first) =>
            {
                let (factors, is_whole) = self.parts(other?, Mul, path.is_gathered);
                path.factors.extend(factors.into_iter().map(|id| (id, function == Div)));
                path.is_weighted |= !is_whole;
            }
            Op::Map(Add) if !path.is_weighted => {
                let (terms, _) = self.parts(other?, Add, path.is_gathered);
                path.offsets.extend(terms.into_iter().filter(|id| self.varying.contains(id)));
                path.has_been_added = true;
            }
            Op::Map(Sub) if is_first && !path.is_weighted => path.has_been_added = true,
            _ => return None,
        }
        Some(path)
    }

    /// The factors or terms of a node that line up with a value, and whether all of them do. An
    /// array of data is never one, since it may hold zeros or change with the rows.
    fn parts(
        &self,
        whole: NodeId,
        function: flujo_math::Function,
        is_gathered: bool,
    ) -> (Vec<NodeId>, bool) {
        let (mut pending, mut parts, mut is_whole) = (vec![whole], Vec::new(), true);
        for _ in 0..MOST_STEPS {
            let Some(id) = pending.pop() else { break };
            let node = &self.recording[id];
            let lines_up =
                node.shape == Shape::Scalar || !is_gathered && self.varying.contains(&id);
            match node.op {
                _ if !node.scans.is_empty() => is_whole = false,
                Op::Map(inner) if inner == function => pending.extend(&node.operands),
                _ if lines_up => parts.push(id),
                _ => is_whole = false,
            }
        }
        (parts, is_whole && pending.is_empty())
    }
}
