#let run = json("context.json")
#let blue = rgb("#0072B2")
#let warning = text(font: "DejaVu Sans", weight: "bold", fill: rgb("#D55E00"), run.warning)

#set document(title: run.title)
#set page(paper: "a4", margin: (x: 2.2cm, y: 2.3cm), header: align(center, warning))
#set text(font: "Libertinus Serif", size: 11pt, lang: "en")
#set par(justify: true)
#show heading: set text(font: "DejaVu Sans", fill: blue)
#show heading: set block(above: 1.6em, below: 0.9em)
#show heading.where(level: 1): set text(size: 16pt)
#show heading.where(level: 1): set block(above: 2.4em)
#show heading.where(level: 2): set text(size: 11.5pt)
#show raw.where(block: true): it => block(
  fill: luma(246), inset: 8pt, radius: 3pt, width: 100%, text(size: 7.3pt, it),
  breakable: it.lines.len() > 5,
)
#show quote.where(block: true): it => block(
  fill: blue.lighten(92%), stroke: (left: 2pt + blue), inset: 9pt, width: 100%, breakable: false,
  it.body,
)
#show quote.where(block: true): set block(above: 1.3em, below: 1.3em)
#set image(width: 100%)
#show math.equation: set text(font: "New Computer Modern Math")
#show figure: set block(above: 1.3em, below: 1.3em)
#show figure.caption: set text(size: 9.5pt)
#set table(stroke: (_, y) => (bottom: if y == 0 { 0.7pt } else { 0.3pt + luma(210) }))
#show table: set text(size: 9.5pt)
#show table: set par(justify: false)
#show table.cell.where(y: 0): strong

#v(1.5cm)
#text(font: "DejaVu Sans", size: 26pt, weight: "bold", fill: blue, run.title)

#text(size: 15pt, run.subtitle)

#for line in (run.authors, run.course).filter(line => line != "") [#line \ ]
#v(0.6cm)
#if run.summary != "" [
  *Summary.* #run.summary

  #image("images/snapshot.png")
]
#v(1fr)
#grid(
  columns: 2, gutter: 7pt,
  ..run.facts.pairs().map(((name, value)) => (strong(name), value)).flatten(),
)

#set page(footer: context text(size: 9pt, fill: luma(100))[
  #run.title · profile #run.profile #h(1fr) #counter(page).display()
])
#show outline.entry.where(level: 1): strong
#heading(outlined: false)[Contents]
#columns(2, text(size: 10pt, outline(title: none, depth: 2)))
#pagebreak()
#set heading(numbering: "1.1")
#include "chapters.typ"
