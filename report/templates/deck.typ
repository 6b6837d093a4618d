// The five-minute talk. Figures, tables and findings come from the notebooks; one that has not
// been run leaves its place empty.
#let run = json("context.json")
#let blue = rgb("#0072B2")
#let warning = text(weight: "bold", fill: rgb("#D55E00"), run.warning)

#set document(title: run.title)
#set text(font: "DejaVu Sans", size: 16pt)
#set list(spacing: 1.1em)
#set page(
  paper: "presentation-16-9", margin: (x: 1.6cm, top: 1.2cm, bottom: 1.5cm),
  footer: context text(size: 9pt, fill: luma(100))[
    #warning Profile #run.profile · #run.facts.Data #h(1fr) #counter(page).display()
  ],
)
#show heading: set text(size: 24pt, fill: blue)

#let slide(title, ..parts) = page(grid(
  columns: 100%, rows: (auto, 1fr), row-gutter: 0.7cm, heading(title), ..parts,
))
#let finding(name) = run.findings.at(name, default: none)
#let findings(..names) = list(..names.pos().map(finding).filter(text => text != none))
#let picture(name) = if name in run.figures {
  image("figures/" + name + ".png", width: 100%, height: 100%, fit: "contain")
}
#let figures(name) = if name in run.tables {
  let (header, ..rows) = run.tables.at(name)
  set text(size: calc.min(14pt, 150pt / (rows.len() + 1)))  // however many models there are
  table(
    columns: header.len(), inset: 0.5em, align: (x, _) => if x == 0 { left } else { right },
    stroke: (_, y) => (bottom: if y == 0 { 1pt } else { 0.4pt + luma(200) }),
    ..header.map(strong), ..rows.flatten(),
  )
}
#let over(top, bottom) = grid(columns: 100%, rows: (1fr, auto), row-gutter: 0.4cm, top, bottom)
#let beside(left, right) = grid(columns: (70%, 1fr), rows: 1fr, gutter: 0.5cm, align: horizon, left, text(size: 13pt, right))
#let step(title, body) = block(fill: blue.lighten(90%), inset: 14pt, radius: 6pt, width: 100%, height: 4.8cm)[
  #text(fill: blue, strong(title))

  #text(size: 14pt, body)
]

#page(footer: none)[
  #v(1fr)
  #text(size: 40pt, weight: "bold", fill: blue, run.title)

  #text(size: 20pt, run.subtitle)

  #for line in (run.authors, run.course).filter(line => line != "") [#line \ ]
  #warning
  #v(1fr)
  #set text(size: 10pt, fill: luma(80))
  #for (name, value) in run.facts [*#name:* #value \ ]
]

#slide[Approach: read the whole number at once][
  A number counts only if every digit is right. V1 to V3 have six softmax heads: the length, and
  five digit places. V4 spells the number out, column by column.

  #v(0.4cm)
  #grid(
    columns: (1fr, 1fr, 1fr, 1fr), gutter: 0.5cm,
    ..("v1", "v2", "v3", "v4-photo").map(name => step(
      upper(name.slice(0, 2)), run.titles.at(name, default: "").replace(regex("^V\\d: "), ""),
    )),
  )
  #v(0.4cm)
  V3 follows a course project, the "course baseline". V1 and V2 are our reconstructions of its
  first attempts.
]
#slide[Data: short numbers, uneven digits][#over(picture("balance"), finding("balance"))]
#slide[Training V3 in phases][
  #figures("v3_phases")
  #v(0.5cm)
  #findings("v3_cost", "long_numbers")
]
#slide[Training curves of V3][#over(picture("v3_training"), finding("phases"))]
#slide[Results][#beside(picture("snapshot"), findings("v3", "v4_photo"))]
#slide[What worked, and what did not][
  #over(picture("ablations"), text(size: 14pt, findings("cropping", "fine_tuning", "smoothing")))
]
#slide[Challenges: where it still fails][#over(picture("accuracy_by_group"), finding("hard_cases"))]
#slide[Lessons][#findings("largest_effect", "flattery", "error_kinds", "calibration")]
#slide[Appendix: V4 against training time][#over(picture("v4_time"), findings("v4_time", "v4_mattered"))]
#slide[Appendix: V4 knows when it is unsure][#over(picture("v4_coverage"), finding("v4_crop"))]
#slide[Appendix: the results table][#figures("results")]
#slide[Appendix: the companion studies][#figures("companions")]
#slide[Appendix: kinds of error][#over(picture("errors"), finding("error_kinds"))]
#for (name, title) in (
  digits: "cropped digits", mnist: "MNIST", gtsrb: "traffic signs", hanzi: "Chinese characters",
) {
  slide[Appendix: #title][#beside(picture(name + "_results"), findings(name + "_claim", name))]
}
