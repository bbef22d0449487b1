// Lays out the content model. Every string is placed as text, and none is evaluated.
#let data = json(bytes(sys.inputs.data))
#let report = data.document
#let ink(tone) = rgb(data.colours.at(tone).at(0))
#let tint(tone) = rgb(data.colours.at(tone).at(1))
#let (soft, rule) = (rgb("#525d6c"), 0.4pt + rgb("#c9d0d9"))

#set document(title: report.title + ": " + report.subtitle)
#set text(font: "Libertinus Serif", size: 10pt, fill: rgb("#1c2430"), lang: "en")
#set par(leading: 0.5em, spacing: 0.8em)
#set list(indent: 0pt, body-indent: 0.4em, spacing: 0.55em)
#set enum(indent: 0pt, body-indent: 0.4em, spacing: 0.55em)
#set page(paper: "a4", margin: (x: 16mm, top: 15mm, bottom: 18mm), footer: context {
  set text(8pt, fill: soft)
  [#report.footer #h(1fr) Page #counter(page).display("1 of 1", both: true)]
})
#show heading.where(level: 1): it => block(
  above: 1.3em, below: 0.6em, width: 100%, sticky: true, inset: (bottom: 4pt), stroke: (bottom: 0.8pt),
  text(14pt, it.body),
)
#show heading.where(level: 2): set text(11pt)
#show outline.entry.where(level: 1): set text(weight: "bold")

// A long name may break after a separator, or else anywhere. No character is added to it.
#let (long-word, piece) = (regex("\\S{20}"), regex("[^:._/@]{0,28}[:._/@]?"))
#let breakable(word) = if word.len() < 20 { word } else {
  word.matches(piece).map(found => found.text).filter(text => text != "").join(h(0.001pt))
}
#let prose(words) = if long-word in words { words.split(" ").map(breakable).join(" ") } else { words }
#let mono(words) = text(font: "DejaVu Sans Mono", size: 0.78em, words)
#let anchor(id) = if id != "" [#metadata(none)#label(id)]
#let linked(target, body) = if target.starts-with("#") {
  link(label(target.slice(1)), underline(stroke: 0.3pt + soft, offset: 1.6pt, body))
} else { body }
#let styles = (
  plain: it => it,
  code: mono,
  strong: strong,
  place: it => text(fill: soft, mono(it)),
  mark: highlight.with(fill: rgb("#ffe9a8")),
)
#let inline(runs) = for run in runs {
  if type(run) == str { prose(run) } else {
    linked(run.at("link", default: ""), styles.at(run.at("style", default: "plain"))(prose(run.text)))
  }
}
#let quoted(body) = block(
  width: 100%, fill: tint("plain"), inset: (x: 3pt, y: 2pt), spacing: 0.4em, mono(body),
)
#let statement(words) = block(
  width: 100%, fill: rgb("#fffbe9"), inset: (x: 4pt, y: 2.5pt), spacing: 0.45em,
  stroke: (left: (paint: rgb("#8a7426"), thickness: 1.4pt, dash: "dotted")),
)[#text(0.72em, fill: rgb("#6b5812"), weight: "bold", upper(report.statement_mark)) #emph(prose(words))]

#let tabulate(it, body) = {
  let centred = it.look != "list"
  let cell(it) = {
    let tone = it.at("tone", default: none)
    let toned = if tone == none { (:) } else {
      (fill: tint(tone), stroke: 1pt + white, align: if centred { horizon } else { top })
    }
    (content: body(it.body), options: (colspan: it.at("span", default: 1), ..toned))
  }
  let row(it) = {
    // A row that could fill a page has to be allowed to break.
    let long = json.encode(it.cells, pretty: false).len() > 2500
    it.cells.map(cell).enumerate().map(((n, each)) => table.cell(..each.options, breakable: long, {
      if n == 0 { anchor(it.at("id", default: "")) }
      each.content
    }))
  }
  let group(group) = (
    if group.head != () {
      let head = table.cell(colspan: it.columns.len(), fill: rgb("#e9edf2"), body(group.head))
      if group.rows == () { head } else { table.header(level: 2, head) }
    },
    group.rows.map(row),
  )
  set text(if it.look == "matrix" { 8pt } else { 9pt })
  set par(spacing: 0.55em, leading: 0.45em)
  table(
    columns: it.columns.values().map(share => share * 1fr),
    stroke: (_, y) => (bottom: if y == 0 { 0.6pt } else { rule }),
    inset: (x: if it.look == "matrix" { 2pt } else { 3pt }, y: 3.5pt),
    table.header(..it.columns.keys().map(name => table.cell(align: bottom, strong(prose(name))))),
    ..it.groups.map(group).flatten().filter(each => each != none),
  )
}

#let body(blocks) = for (index, it) in blocks.enumerate() {
  if it.block == "paragraph" {
    let leads-in = index + 1 < blocks.len() and blocks.at(index + 1).block in ("table", "form")
    if leads-in { block(sticky: true, par(inline(it.text))) } else { par(inline(it.text)) }
  } else if it.block == "aside" {
    par(text(0.88em, fill: soft, inline(it.text)))
  } else if it.block == "verdict" {
    set text(fill: ink(it.tone))
    par(leading: 0.35em, {
      linked(it.link, strong(it.word))
      if it.detail != "" { linebreak() + text(0.85em, it.detail) }
    })
  } else if it.block == "statement" {
    statement(it.text)
  } else if it.block == "excerpt" {
    quoted[#text(fill: soft, prose(it.place)) #h(0.6em) #inline(it.text) #h(0.6em) #text(fill: soft, it.label)]
  } else if it.block == "listing" {
    quoted(it.lines.map(prose).join(linebreak()))
  } else if it.block == "heading" {
    [#heading(level: 2, it.text)#label(it.id)]
  } else if it.block == "items" {
    (if it.numbered { enum } else { list })(..it.items.map(body))
  } else if it.block == "callout" {
    block(width: 100%, fill: tint(it.tone), stroke: (left: 2pt + ink(it.tone)), inset: 6pt, body(it.body))
  } else if it.block == "card" {
    block(width: 100%, stroke: (left: 2pt + ink(it.tone)), inset: (left: 7pt, y: 2pt), spacing: 1em, {
      set par(spacing: 0.55em)
      block(sticky: true)[#anchor(it.id)#text(fill: ink(it.tone), strong(it.badge)) #h(0.4em) #inline(it.title)]
      set text(9pt)
      body(it.body)
    })
  } else if it.block == "figure" {
    block(breakable: false, layout(page => {
      let picture = image.with(bytes(it.svg), format: "svg", alt: it.description)
      let width = calc.min(page.width, it.width * 0.68pt)
      let tall = measure(picture(width: width)).height > 230mm
      if tall { picture(height: 230mm) } else { picture(width: width) }
      par(text(0.88em, fill: soft, it.description))
    }))
  } else if it.block == "form" {
    block(width: 100%, stroke: 0.6pt, inset: 10pt, breakable: false, {
      for choice in it.choices [#box(square(size: 8pt, stroke: 0.6pt)) #choice #h(2em)]
      for field in it.fields {
        block(width: 100%, above: 24pt, inset: (bottom: 3pt), stroke: (bottom: 0.4pt), text(fill: soft, field))
      }
    })
  } else if it.block == "table" {
    let short = it.look == "answers" and it.columns.len() == 2
    if short { block(breakable: false, tabulate(it, body)) } else { tabulate(it, body) }
  } else {
    panic("no layout for " + it.block)
  }
}

#grid(
  columns: (1fr, auto),
  gutter: 8mm,
  {
    set par(spacing: 0.75em)
    par(text(19pt, strong(prose(report.title))))
    par(text(11.5pt, report.subtitle))
    par(text(9pt, fill: soft, report.facts.pairs().map(((name, value)) => [#name #mono(value)]).join(h(1em))))
    if report.vendor.len() > 0 {
      text(9pt, statement(report.vendor.pairs().map(pair => pair.join(": ")).join(" · ")))
    }
  },
  if data.logo != none {
    image(bytes(data.logo), format: "svg", width: 28mm, height: 14mm, fit: "contain", alt: "The vendor's logo")
  },
)
#if data.notice != none { text(9pt, fill: ink("caution"), data.notice) }

#for (index, section) in report.sections.enumerate() {
  [#heading[#section.number #h(0.4em) #section.title]#label(section.id)]
  body(section.body)
  // The answers come first, so the contents follow them.
  if index == 0 {
    block(breakable: false, above: 1.5em, outline(title: "Contents", indent: 1.6em))
  }
}
