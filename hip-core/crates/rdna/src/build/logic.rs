//! Identities of comparisons, selections and cross-lane operations.

use super::Expr;
use crate::ir::{Early, Input, LANES, Number, Op, Relation, Unary, eval};

pub(super) fn compare<'a>(
    relation: Relation,
    number: Number,
    a: Expr<'a>,
    b: Expr<'a>,
) -> Option<Expr<'a>> {
    let known = |holds| Some(a.builder.boolean(holds));
    let unsigned = matches!(number, Number::U32 | Number::U64);
    if a == b && (unsigned || matches!(number, Number::I32 | Number::I64)) {
        return known(relation == Relation::Equal);
    }
    let k = b.constant()?;
    // A condition that was turned into a number is tested again.
    if let Some([condition, yes, no]) = a.args_of(Op::Select)
        && let (Some(yes), Some(no)) = (yes.constant(), no.constant())
    {
        let holds = |side| a.builder.boolean(eval::compare(relation, number, side, k));
        return Some(condition.select(holds(yes), holds(no)));
    }
    match (relation, unsigned) {
        (Relation::Equal, true) if k & !a.ones() != 0 => known(false),
        (Relation::Equal, true) if k == 0 => a.args_of(Op::Ballot).map(|[lanes]| !lanes.any()),
        (Relation::Less, true) if k == 0 => known(false),
        (Relation::Less, true) if a.ones() < k => known(true),
        _ => None,
    }
}

/// `op` is `Select` or `Merge`.
pub(super) fn select<'a>(
    op: Op,
    condition: Expr<'a>,
    yes: Expr<'a>,
    no: Expr<'a>,
) -> Option<Expr<'a>> {
    let again = |args: [Expr<'a>; 3]| Some(yes.builder.make(op, yes.ty(), &args));
    let nested = |side: Expr<'a>| side.args_of::<3>(op).filter(|args| args[0] == condition);
    if let Some(holds) = condition.constant() {
        Some(if holds != 0 { yes } else { no })
    } else if yes == no || no.is_undefined() {
        Some(yes)
    } else if yes.is_undefined() {
        Some(no)
    } else if let Some([_, inner, _]) = nested(yes) {
        again([condition, inner, no])
    } else if let Some([_, _, inner]) = nested(no) {
        again([condition, yes, inner])
    } else if op == Op::Early(Early::Merge) {
        None
    } else {
        again([condition.as_unary(Unary::Not)?, no, yes])
    }
}

pub(super) fn lanes<'a>(op: Op, args: &[Expr<'a>]) -> Option<Expr<'a>> {
    let (a, builder) = (args[0], args[0].builder);
    match (op, a.constant()) {
        (Op::Ballot, Some(holds)) => Some(builder.word((holds as u32).wrapping_neg())),
        (Op::Ballot, None) => a.args_of(Op::LaneBit).map(|[bits]| bits),
        (Op::LaneBit, Some(bits @ (0 | 0xffff_ffff))) => Some(builder.boolean(bits != 0)),
        (Op::LaneBit, None) => a.args_of(Op::Ballot).map(|[lanes]| lanes),
        (Op::Any | Op::Shuffle, Some(_)) => Some(a),
        (Op::Shuffle, None) => shuffle(a, args[1]),
        (Op::ReadFirst, Some(1)) => Some(args[1].shuffle(0)),
        _ => None,
    }
}

/// Sees through `v_writelane`, with which the compiler spills scalar registers.
fn shuffle<'a>(value: Expr<'a>, lane: Expr<'a>) -> Option<Expr<'a>> {
    let own = value.builder.input(Input::LaneId);
    let index = lane.only_bits(LANES as u64 - 1);
    if index == own {
        return Some(value);
    }
    let mut source = value;
    while let Some(wanted) = index.constant()
        && let Some([test, written, rest]) = source.args_of(Op::Select)
        && let Some([tested, which]) = test.args_of(Op::Compare(Relation::Equal, Number::U32))
        && let (true, Some(which)) = (tested == own, which.constant())
    {
        source = if which == wanted % LANES as u64 { written } else { rest };
    }
    (source != value || index != lane).then(|| source.shuffle(index))
}
