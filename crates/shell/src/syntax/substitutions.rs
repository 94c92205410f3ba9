//! Where the parser says that substitutions end, which takes the whole grammar to know.

use shuck_ast::{
    ArithmeticExpr, ArithmeticExprNode, Assignment, AssignmentValue, BourneParameterExpansion,
    HeredocBody, HeredocBodyPart, ParameterExpansion, Pattern, PatternPart, Word, WordPart,
    WordPartNode,
};

use super::{Span, range};

pub(super) fn in_word(word: &Word, spans: &mut Vec<Span>) {
    in_parts(&word.parts, spans);
}

fn in_parts(parts: &[WordPartNode], spans: &mut Vec<Span>) {
    for part in parts {
        match &part.kind {
            WordPart::CommandSubstitution { .. } | WordPart::ProcessSubstitution { .. } => {
                spans.push(range(part.span));
            }
            WordPart::DoubleQuoted { parts, .. } => in_parts(parts, spans),
            WordPart::Parameter(parameter) => in_parameter(parameter, spans),
            WordPart::ArithmeticExpansion {
                expression_word_ast: word,
                ..
            }
            | WordPart::ParameterExpansion {
                operand_word_ast: Some(word),
                ..
            } => in_word(word, spans),
            _ => {}
        }
    }
}

fn in_parameter(parameter: &ParameterExpansion, spans: &mut Vec<Span>) {
    let Some(expansion) = parameter.bourne() else {
        return;
    };
    let replacement = match expansion {
        BourneParameterExpansion::Operation { operator, .. } => operator.replacement_word_ast(),
        _ => None,
    };
    let words = [
        expansion.operand_word_ast(),
        expansion.offset_word_ast(),
        expansion.length_word_ast(),
        replacement,
    ];
    for word in words.into_iter().flatten() {
        in_word(word, spans);
    }
}

pub(super) fn in_assignment(assignment: &Assignment, spans: &mut Vec<Span>) {
    match &assignment.value {
        AssignmentValue::Scalar(word) => in_word(word, spans),
        AssignmentValue::Compound(array) => {
            for element in &array.elements {
                in_word(element.value(), spans);
            }
        }
    }
}

pub(super) fn in_pattern(pattern: &Pattern, spans: &mut Vec<Span>) {
    for part in &pattern.parts {
        if let PatternPart::Word(word) = &part.kind {
            in_word(word, spans);
        }
    }
}

pub(super) fn in_heredoc(body: &HeredocBody, spans: &mut Vec<Span>) {
    for part in &body.parts {
        match &part.kind {
            HeredocBodyPart::CommandSubstitution { .. } => spans.push(range(part.span)),
            HeredocBodyPart::ArithmeticExpansion {
                expression_word_ast,
                ..
            } => in_word(expression_word_ast, spans),
            HeredocBodyPart::Parameter(parameter) => in_parameter(parameter, spans),
            HeredocBodyPart::Literal(_) | HeredocBodyPart::Variable(_) => {}
        }
    }
}

pub(super) fn in_arithmetic(root: Option<&ArithmeticExprNode>, spans: &mut Vec<Span>) {
    let mut waiting: Vec<&ArithmeticExprNode> = root.into_iter().collect();
    while let Some(node) = waiting.pop() {
        match &node.kind {
            ArithmeticExpr::ShellWord(word) => in_word(word, spans),
            ArithmeticExpr::Parenthesized { expression: inner }
            | ArithmeticExpr::Unary { expr: inner, .. }
            | ArithmeticExpr::Assignment { value: inner, .. } => waiting.push(inner),
            ArithmeticExpr::Binary { left, right, .. } => waiting.extend([&**right, &**left]),
            _ => {}
        }
    }
}
