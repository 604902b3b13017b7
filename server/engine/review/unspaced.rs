//! Stand-ins for the words of languages in which spaces do not mark them.
//!
//! Chinese, Japanese, Thai, Lao, Khmer and Burmese put no space between words, and Korean joins its
//! endings to them. Finding the real words takes a dictionary. To tell how alike two texts are,
//! short overlapping pieces do as well.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use base::text::pattern;

/// A run of letters of one such script. The marks that lengthen or repeat a sound belong to none.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<han>\p{Han}+)|(?<hiragana>\p{Hiragana}+)|(?<katakana>[\p{Katakana}ー]+)|",
        r"(?<hangul>\p{Hangul}+)|[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&\w]+"
    ))
});
/// Chinese, Japanese and Thai words that any finding may have. The longer come first.
static COMMON_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "导致|導致|如果|因为|因為|由于|由於|所以|因此|可能|没有|沒有|这里|這裡|调用|調用|函数|函數|",
        "方法|代码|代碼|应该|應該|使用|場合|発生|関数|[的了是在被会會时時个個这這都和与與为為从從将將把也就而或不该該]|",
        "ทำให้|เนื่องจาก|ฟังก์ชัน|เพราะ|เมื่อ|การ|ความ|ที่|ไม่|ถูก|เป็น|และ|หรือ|จาก|ของ|ด้วย|อาจ|จึง|ถ้า|จะ|ซึ่ง|ได้|ให้"
    ))
});
/// The starts of Korean words that any finding may have.
const COMMON_KOREAN_STARTS: &str =
    "경우 때문 발생 있습 없습 않습 않으 합니 됩니 함수 호출 코드 사용";

/// Whether a text has letters of these languages.
pub fn occurs_in(text: &str) -> bool {
    RUN.is_match(text)
}

/// The text with spaces in place of those letters. This frees the names that they touch.
pub fn removed_from(text: &str) -> Cow<'_, str> {
    RUN.replace_all(text, " ")
}

/// The pieces that stand for the text's telling words in these languages.
pub fn stems(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    for run in RUN.captures_iter(&COMMON_WORDS.replace_all(text, " ")) {
        let letters: Vec<_> = run[0].chars().collect();
        let pieces = |length: usize| letters.windows(length.min(letters.len()));
        if run.name("han").is_some() {
            stems.extend(pieces(2).map(String::from_iter));
        } else if run.name("katakana").is_some() {
            stems.push(run[0].to_owned());
        } else if run.name("hangul").is_some() {
            let start = pieces(2).next().map(String::from_iter);
            stems.extend(
                start.filter(|start| !COMMON_KOREAN_STARTS.split(' ').any(|it| it == start)),
            );
        } else if run.name("hiragana").is_none() {
            // Hiragana mostly spell endings and particles. The other scripts are alphabets.
            stems.extend(pieces(3).map(String::from_iter));
        }
    }
    stems
}

/// The text with a space around each of those letters, so that its own spaces make no difference.
pub fn spaced_out(text: &str) -> Cow<'_, str> {
    RUN.replace_all(text, |run: &regex::Captures<'_>| {
        run[0].chars().flat_map(|letter| [' ', letter, ' ']).collect::<String>()
    })
}
