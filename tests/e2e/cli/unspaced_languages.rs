//! Findings in languages whose words are not marked by spaces.

use serde_json::Value;
use support::model::ModelServer;
use support::project::Project;
use support::scripts::*;

use super::dismissals::{changeable, dismiss};

/// For each language: a finding, the same reworded, another fault with the same effect, and an
/// unrelated one. Each is a title and a message.
const FINDINGS: [[(&str, &str); 4]; 4] = [
    [
        ("第一个价格被遗漏", "切片从索引1开始，导致每个总价都偏低。"),
        ("求和时跳过了第一个价格", "由于切片从1开始，计算出的总价会偏低。"),
        ("负数价格没有被校验", "如果价格为负数，会导致总价偏低。"),
        ("切片复制了整个列表", "每次调用都会复制列表，导致大购物车浪费内存。"),
    ],
    [
        ("最初の価格が除外されています", "スライスが1から始まるため、合計が常に低くなります。"),
        (
            "合計から最初の価格が抜けている",
            "スライスの開始位置が1なので、合計金額が低く計算されます。",
        ),
        ("負の価格が検証されていません", "価格が負の場合、合計が低くなります。"),
        (
            "不要なリストのコピー",
            "スライスはコピーを作るので、カートが大きいとメモリを余分に使います。",
        ),
    ],
    [
        ("첫 번째 가격이 누락됩니다", "슬라이스가 1부터 시작하므로 합계가 항상 낮습니다."),
        ("합계에서 첫번째 가격을 누락함", "슬라이스를 1에서 시작해서 합계는 낮게 계산됩니다."),
        ("음수 가격을 검증하지 않습니다", "가격이 음수인 경우 합계가 낮아집니다."),
        (
            "불필요한 목록 복사",
            "슬라이스는 복사본을 만들기 때문에 장바구니가 크면 메모리가 더 듭니다.",
        ),
    ],
    [
        ("ราคาแรกถูกข้ามไป", "การตัดรายการเริ่มที่ดัชนี 1 ทำให้ยอดรวมต่ำเกินไปเสมอ"),
        ("ข้ามราคาแรกในการรวม", "รายการแรกไม่ถูกนับ ทำให้ยอดรวมต่ำ"),
        ("ไม่ตรวจสอบราคาติดลบ", "ถ้าราคาติดลบ จะทำให้ยอดรวมต่ำ"),
        ("คัดลอกรายการโดยไม่จำเป็น", "ตะกร้าขนาดใหญ่จะใช้หน่วยความจำเพิ่มเพราะมีการคัดลอก"),
    ],
];

fn saying((title, message): (&str, &str)) -> Value {
    worded(claim("cart.py", 2, FAULT), title, message)
}

fn without_verifier(server: &ModelServer) -> Project {
    let project = faulty_cart(server);
    project.user_settings("review.verify = false");
    project
}

fn titles(project: &Project) -> Vec<String> {
    let report = project.review(&["--no-cache"]).json(0);
    let findings = report["findings"].as_array().unwrap().iter();
    let mut titles: Vec<_> = findings.map(|it| it["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

#[test]
fn a_dismissal_hides_its_finding_in_other_words_and_no_other() {
    for [first, reworded, alike, unrelated] in FINDINGS {
        let (server, claims) = changeable(saying(first));
        let project = without_verifier(&server);
        dismiss(&project, 0, &[]);
        for (words, expected) in
            [(reworded, &[][..]), (alike, &[alike.0]), (unrelated, &[unrelated.0])]
        {
            *claims.lock() = vec![saying(words)];
            assert_eq!(titles(&project), expected, "{}", words.0);
        }
    }
}

#[test]
fn of_findings_on_one_line_only_the_reworded_one_is_merged() {
    for findings in FINDINGS {
        let server = claiming(findings.map(saying).to_vec());
        let mut expected = [findings[0].0, findings[2].0, findings[3].0];
        expected.sort_unstable();
        assert_eq!(titles(&without_verifier(&server)), expected);
    }
}

#[test]
fn spaces_around_a_name_make_no_new_finding_for_the_verifier() {
    let (server, claims) = changeable(saying(("prices的第一项被遗漏", "切片从1开始，总价偏低。")));
    let project = faulty_cart(&server);
    dismiss(&project, 0, &[]);
    *claims.lock() =
        vec![saying(("`prices` 的第一项被遗漏。", "切片从 1 开始，所以总价总是偏低。"))];
    assert_eq!(titles(&project), [""; 0]);
    assert_eq!(server.verifications().len(), 1);
}

#[test]
fn the_verifier_reads_the_reason_for_a_similar_dismissal_elsewhere() {
    let [first, reworded, ..] = FINDINGS[0];
    let (server, claims) = changeable(saying(first));
    let project = faulty_cart(&server);
    dismiss(&project, 0, &["--reason", "第一行是表头"]);
    project.write("bill.py", "def due(rows):\n    return max(rows[1:])\n");
    *claims.lock() = vec![worded(claim("bill.py", 2, "max(rows[1:])"), reworded.0, reworded.1)];
    assert_eq!(titles(&project), [reworded.0]);
    assert_has(&server.verifications().pop().unwrap().prompt, &["第一行是表头"]);
}
