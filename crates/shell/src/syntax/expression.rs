//! `[[ … ]]` and `(( … ))`.

use shuck_ast::{self as ast, ConditionalBinaryOp, ConditionalExpr, ConditionalUnaryOp};

use super::word::Quoting;
use super::{Node, Part, Reader, Span, Word, is_name, range, substitutions};

impl Reader<'_> {
    pub(super) fn expression(
        &mut self,
        span: Span,
        tree: Option<&ast::ArithmeticExprNode>,
    ) -> Node {
        substitutions::in_arithmetic(tree, &mut self.substitutions);
        let word = evaluated(self.word(&span, Quoting::Arithmetic));
        if !span.is_empty() {
            self.ledger.word(span);
        }
        Node::Test(vec![word])
    }

    /// The operands of `[[ … ]]`. Those that bash evaluates are marked as arithmetic.
    pub(super) fn operands(&mut self, root: &ConditionalExpr) -> Vec<Word> {
        use ConditionalBinaryOp::{
            ArithmeticEq, ArithmeticGe, ArithmeticGt, ArithmeticLe, ArithmeticLt, ArithmeticNe,
        };
        let mut words = Vec::new();
        let mut waiting = vec![(root, false)];
        while let Some((expression, is_number)) = waiting.pop() {
            let word = match expression {
                ConditionalExpr::Binary(it) => {
                    self.operator(range(it.op_span));
                    let is_number = matches!(it.op, ArithmeticEq | ArithmeticNe | ArithmeticLe)
                        || matches!(it.op, ArithmeticGe | ArithmeticLt | ArithmeticGt);
                    waiting.extend([(&*it.right, is_number), (&*it.left, is_number)]);
                    continue;
                }
                ConditionalExpr::Unary(it) => {
                    self.operator(range(it.op_span));
                    let names_variable = matches!(
                        it.op,
                        ConditionalUnaryOp::VariableSet | ConditionalUnaryOp::ReferenceVariable
                    );
                    let is_plain = is_name(self.source.slice(&range(it.expr.span())));
                    waiting.push((&it.expr, names_variable && !is_plain));
                    continue;
                }
                ConditionalExpr::Parenthesized(it) => {
                    waiting.push((&it.expr, is_number));
                    continue;
                }
                ConditionalExpr::Word(word) => self.argument(word),
                ConditionalExpr::Pattern(pattern) => self.pattern(pattern),
                ConditionalExpr::VarRef(name) => self.bare(range(name.span)),
                ConditionalExpr::Regex(word) => {
                    substitutions::in_word(word, &mut self.substitutions);
                    self.ledger.word(range(word.span));
                    self.word(&range(word.span), Quoting::Regex)
                }
            };
            words.push(if is_number { evaluated(word) } else { word });
        }
        words
    }

    fn operator(&mut self, span: Span) {
        let text = self.source.slice(&span);
        let is_sign = |c: char| c.is_ascii_alphabetic() || "-=~!<>&|".contains(c);
        if text.len() > 3 || !text.chars().all(is_sign) {
            self.unusual(&span);
        }
        if !matches!(text, "&&" | "||") {
            self.ledger.enter(span, text.starts_with(['<', '>']), None);
        }
    }
}

fn evaluated(word: Word) -> Word {
    Word {
        parts: vec![Part::Arithmetic(word.parts)],
        ..word
    }
}
