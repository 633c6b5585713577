use flintlite_text::ErrorKind::{Invalid, Limit, Malformed};
use flintlite_text::{Message, Options, Result, Role};

use crate::tiny::Tiny;
use crate::tiny::files::{bytes, text};
use crate::{assert_fails, load, start};

const FIRST: &str = "{{ messages[0].content }}";

fn chat() -> [Message; 3] {
    [Message::new(Role::System, "S"), Message::new(Role::User, " <&> "), Message::new(Role::Assistant, "A")]
}

fn render(template: &str) -> Result<String> {
    load(&Tiny { template: template.into(), ..Tiny::default() }).render(&chat())
}

#[test]
fn content_is_a_string_or_a_list_as_the_template_needs() {
    for content in [
        "{{ '' + message['content'] }}",
        "{% for part in message.content %}{% if part.type == 'text' %}{{ part.text }}{% endif %}{% endfor %}",
        "{{ message.content[0].text + '' }}",
        "{{ message.content if message.content is string else message.content[0].text }}",
    ] {
        let template = format!("{{% for message in messages %}}{content}|{{% endfor %}}");
        assert_eq!(render(&template).unwrap(), "S| <&> |A|");
    }
}

#[test]
fn templates_have_what_transformers_gives_them() {
    let template = "\
        {% set state = namespace(last='') %}
        {% macro tag(name) %}[{{ name.upper() }}]{% endmacro %}
        {% for message in messages %}
            {% if message.role.startswith('a') %}{% break %}{% endif %}
            {% set state.last = message.role %}
{{ tag(message.role) }}{{ message.content.strip() }}
        {% endfor %}
{{ bos_token + eos_token }} {{ state.last | tojson }} {{ strftime_now('%Y') | length }}{% if tools %}tools{% endif %}";
    assert_eq!(render(template).unwrap(), "[SYSTEM]S\n[USER]<&>\n<end> \"user\" 4");
}

#[test]
fn affixes_stand_in_for_a_template() {
    let role = |tag, prefix, suffix| bytes(tag, &[text(1, prefix), text(2, suffix)].concat());
    let metadata = bytes(3, &[role(1, "(u", "u)"), role(2, "(m", "m)"), role(3, "(s", "s)")].concat());
    let bundle = load(&Tiny { template: String::new(), metadata, ..Tiny::default() });
    assert_eq!(bundle.render(&chat()).unwrap(), "(sSs)(u <&> u)(mAm)(m");
    assert_eq!(render("").unwrap(), "S <&> A");
}

#[test]
fn a_faulty_template_is_named_and_leaves_raw_prompts() {
    assert_fails(render("{% for %}"), Malformed, "chat template: syntax error");
    assert_fails(render("Hello"), Malformed, "chat template: it leaves out the user's message");
    let refusal =
        "{% if messages[0].role == 'system' %}{{ raise_exception('No \u{1b}system role') }}{% endif %}";
    assert_fails(render(&format!("{refusal}{FIRST}")), Invalid, r"No \u{1b}system role");
    assert_fails(
        render(&format!("{FIRST}{{{{ strftime_now('%Q') }}}}")),
        Invalid,
        "the time format is invalid",
    );

    let mut conversation =
        start(&Tiny { template: "{{".into(), ..Tiny::default() }, Options::new().max_tokens(2));
    assert_fails(conversation.send("a"), Malformed, "chat template");
    assert_eq!(conversation.complete("a").unwrap().collect::<Result<String>>().unwrap(), "bc");
}

#[test]
fn a_template_has_bounded_time_and_memory() {
    for hostile in [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% set s = namespace(text='x') %}{% for a in range(64) %}{% set s.text = s.text ~ s.text %}{% endfor %}",
    ] {
        assert_fails(
            render(&format!("{FIRST}{hostile}")),
            Limit,
            "chat template: it needs too much time or memory",
        );
    }
    assert_fails(render("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"), Invalid, "recursion limit");
    assert_fails(render(&format!("{{{{ {} }}}}", "(".repeat(100_000))), Malformed, "chat template");
}
