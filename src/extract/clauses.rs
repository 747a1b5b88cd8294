//! Splits a task into clauses, and finds the terms that each one names. An excerpt is confident only if it holds what
//! every clause asks for.

use super::phrases::{Piece, Role, names_a_run, names_only_a_run, pieces_of};
use super::query::Query;
use crate::text::stem::stem_word;
use crate::text::words;

/// What a clause wants, as far as its grammar tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Something about one thing: "when did run 12 start?"
    One,
    /// Possibly several things: "which runs are on main?"
    Several,
    /// A statement or an order, which may concern any part of the text.
    Other,
}

/// A word or a name of a clause.
#[derive(Clone, Copy)]
pub struct Mention<'q> {
    pub text: &'q str,
    /// Its terms, as a mask of [`Term::bit`](super::query::Term::bit)s. A name such as `src/a.rs` has several.
    pub terms: u64,
    /// Whether it is a name, such as a path or an id, which the text cannot express in other words.
    pub is_name: bool,
}

impl Mention<'_> {
    /// Whether it is in a script without spaces, where its terms are overlapping pairs of characters.
    pub fn is_unspaced(&self) -> bool {
        !self.is_name && self.text.starts_with(words::is_unspaced)
    }
}

/// The words between two conjunctions, commas or ends of sentences.
pub struct Clause<'q> {
    pub form: Form,
    pub mentions: Vec<Mention<'q>>,
    /// It compares, counts, orders or negates.
    pub compares: bool,
    /// It is a yes-or-no question. Answering one such as "is X heavy?" may take a comparison with the rest of the text.
    pub is_yes_or_no: bool,
    /// It asks which thing, so a name in it may only be what the answer is compared with.
    pub picks: bool,
    /// The answer may be other things than the one that it names. It asks who, or goes two steps from that thing, as
    /// "the size of Kim's team" does.
    pub leads_away: bool,
    /// It asks for a list.
    pub wants_all: bool,
    /// It speaks of a failure, or orders a repair.
    pub is_about_failure: bool,
    /// It orders a repair, and does not say that anything failed.
    only_mends: bool,
    /// It only orders a run, as "run the tests" does. What matters in the output is then what failed.
    pub orders_a_run: bool,
    /// It has only grammar words and filler, as "what is the cause?" does. Beside a clause about a failure, that
    /// failure answers it. Anywhere else it asks for something that we cannot look up.
    pub has_only_grammar: bool,
    /// It has only grammar words and filler, and adds no question of its own, as with "please" or "and why?".
    pub asks_nothing: bool,
    /// It has no question word of its own, and shares the one of the clause beside it.
    pub is_fragment: bool,
    /// It asks more about the thing before, as "when was it opened?" and "give the link too" do.
    pub refers_back: bool,
}

impl Clause<'_> {
    /// Whether it asks for a fact about a thing, and not for a judgement of it or about other things.
    pub fn asks_a_fact(&self) -> bool {
        !(self.compares || self.is_yes_or_no || self.picks || self.leads_away)
    }

    /// Whether what it wants mended may be no failure, as in "fix the build warnings".
    pub fn may_mend_something_else(&self) -> bool {
        self.only_mends && self.mentions.iter().any(|mention| !mention.is_name && !names_only_a_run(mention.text))
    }

    /// Whether it speaks of a run as a whole, as "the build" does, so that any failure in the log bears on it.
    pub fn names_a_run(&self) -> bool {
        self.orders_a_run || self.mentions.is_empty() || self.mentions.iter().any(|mention| names_a_run(mention.text))
    }
}

/// The clauses of the task. `None` if it is too long to be a question.
pub fn clauses_of<'q>(query: &Query<'q>) -> Option<Vec<Clause<'q>>> {
    let pieces = query.is_question().then(|| pieces_of(query.task))?;
    // A task of one word is a search for it.
    let default_form =
        if matches!(pieces[..], [Piece::Name(_) | Piece::Word(_)]) { Form::Several } else { Form::Other };
    let mut clauses = Vec::new();
    for sentence in pieces.split(|piece| *piece == Piece::Small(Role::Ends)) {
        let mut form_before = None;
        for part in sentence.split(|piece| *piece == Piece::Small(Role::Joins)).filter(|part| !part.is_empty()) {
            let own_form = form_of(part);
            form_before = own_form.or(form_before);
            let form =
                form_before.or_else(|| form_of(sentence).filter(|_| may_ask_later(part[0]))).unwrap_or(default_form);
            clauses.push(clause_of(part, form, own_form.is_none(), mentions_of(part, query)?));
        }
    }
    Some(clauses)
}

fn clause_of<'q>(pieces: &[Piece], form: Form, is_fragment: bool, mentions: Vec<Mention<'q>>) -> Clause<'q> {
    let has = |role: Role| pieces.contains(&Piece::Small(role));
    let asks_which =
        matches!(pieces[0], Piece::Small(role) if role.asks()) && pieces.get(1) != Some(&Piece::Small(Role::Modal));
    let wants_all = has(Role::Every) || (form == Form::Several && asks_which);
    let asks_one_fact = form == Form::One || (form == Form::Several && !wants_all && has(Role::Fetches));
    let is_grammar = |piece: &Piece| match piece {
        Piece::Small(role) => {
            !matches!(role, Role::Compares | Role::Every | Role::Plural | Role::Failure | Role::Mends)
        }
        Piece::Name(_) | Piece::Word(_) => false,
    };
    let has_only_grammar = pieces.iter().all(is_grammar);
    Clause {
        form,
        has_only_grammar,
        asks_nothing: has_only_grammar && (is_fragment || pieces.len() == 1),
        compares: has(Role::Compares)
            || pieces.array_windows().any(is_range)
            || pieces.array_windows().any(is_position),
        is_yes_or_no: pieces[0] == Piece::Small(Role::Singular),
        picks: has(Role::Which) || has(Role::Who),
        leads_away: has(Role::Who) || pieces.iter().filter(|piece| **piece == Piece::Small(Role::Of)).count() > 1,
        wants_all,
        is_about_failure: has(Role::Failure) || has(Role::Mends),
        only_mends: has(Role::Mends) && !has(Role::Failure),
        orders_a_run: is_fragment && is_run_verb(pieces[0]),
        is_fragment,
        refers_back: has(Role::Back) && asks_one_fact && mentions.iter().all(|mention| !mention.is_name),
        mentions,
    }
}

/// Whether a clause with this opening may share a question word that comes later in the sentence, as in "in pino,
/// what…" or in Chinese. A clause that opens with an ordinary word may be an order, so it does not.
fn may_ask_later(opening: Piece) -> bool {
    match opening {
        Piece::Word(word) => word.starts_with(words::is_unspaced),
        piece => !matches!(piece, Piece::Small(Role::Failure | Role::Mends | Role::Orders)),
    }
}

fn is_run_verb(piece: Piece) -> bool {
    let Piece::Word(word) = piece else { return false };
    matches!(&*word.to_lowercase(), "run" | "rerun") || word.starts_with("运行") || word.starts_with('跑')
}

/// What kind of question the pieces are, or `None` if they are not a question.
fn form_of(pieces: &[Piece]) -> Option<Form> {
    let roles = || pieces.iter().filter_map(|piece| if let Piece::Small(role) = piece { Some(*role) } else { None });
    let has = |wanted: Role| roles().any(|role| role == wanted);
    let is_unspaced =
        pieces.iter().any(|piece| matches!(piece, Piece::Word(word) if word.starts_with(words::is_unspaced)));
    let asks = match pieces.iter().find(|piece| !matches!(piece, Piece::Small(Role::Filler | Role::Of | Role::Orders)))
    {
        Some(Piece::Small(role)) if role.asks() => true,
        Some(Piece::Small(Role::Fetches | Role::Singular | Role::Plural | Role::Modal | Role::Every)) => true,
        _ if has(Role::Orders) => false,
        // In Chinese the question word may stand anywhere.
        _ => {
            roles().any(Role::asks)
                || (is_unspaced && (has(Role::Singular) || has(Role::Every)))
                || pieces.last() == Some(&Piece::Small(Role::Singular))
        }
    };
    let verb = roles().find(|role| matches!(role, Role::Singular | Role::Plural | Role::Modal));
    asks.then_some(if verb == Some(Role::Singular) && !has(Role::Every) { Form::One } else { Form::Several })
}

/// Whether three pieces are a range such as "10 to 20", in any language.
fn is_range([first, separator, last]: &[Piece; 3]) -> bool {
    let is_figure =
        |piece: &Piece| matches!(piece, Piece::Name(name) if name.starts_with(|first: char| first.is_ascii_digit()));
    is_figure(first) && is_figure(last) && !matches!(separator, Piece::Name(_))
}

/// Whether two pieces point at a place by counting, as "row 12" does. The text need not have that number there.
fn is_position(pair: &[Piece; 2]) -> bool {
    let is_unit =
        |word: &str| matches!(&*stem_word(&word.to_lowercase()), "line" | "row" | "record" | "entri" | "index");
    let is_number = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
    match *pair {
        [Piece::Word(word) | Piece::Name(word), Piece::Name(name)] => is_unit(word) && is_number(name),
        [Piece::Name(name), Piece::Word(word)] => is_number(name) && word.starts_with('行'),
        _ => false,
    }
}

/// The words and names among `pieces`. `None` if the task has more terms than a mask has bits.
fn mentions_of<'q>(pieces: &[Piece<'q>], query: &Query<'q>) -> Option<Vec<Mention<'q>>> {
    let mut mentions: Vec<Mention> = Vec::new();
    let mut follows_capital = false;
    for &piece in pieces {
        let (Piece::Name(text) | Piece::Word(text)) = piece else {
            follows_capital = false;
            continue;
        };
        let mention = Mention { text, terms: bits_of(text, query)?, is_name: matches!(piece, Piece::Name(_)) };
        let is_capital =
            mention.is_name && text.starts_with(char::is_uppercase) && text.chars().all(char::is_alphabetic);
        match mentions.last_mut() {
            // "Burkina Faso" is one name.
            Some(before) if follows_capital && is_capital => before.terms |= mention.terms,
            _ if mention.terms != 0 || mention.is_name => mentions.push(mention),
            _ => {}
        }
        follows_capital = is_capital;
    }
    Some(mentions)
}

/// The bits of the terms that `text` is made of. `None` if one of them has no bit.
pub fn bits_of(text: &str, query: &Query) -> Option<u64> {
    let mut terms = Vec::new();
    match query.numeric_literals.iter().find(|(figure, _)| *figure == text.trim_start_matches('v')) {
        Some(&(_, term)) => terms.push(term as usize),
        None => words::for_each_word(text, |_, word| terms.extend(query.find_term(word))),
    }
    terms.into_iter().map(|term| query.terms[term].bit).try_fold(0, |mask, bit| (bit != 0).then_some(mask | bit))
}
