// The look of deck.pdf. Its words and pictures come from deck.md.
#let run = json("context.json")
#let at = run.layout
#let blue = rgb("#0072B2")

#set document(title: run.title)
#set text(font: "DejaVu Sans", size: at.text_size * 1pt)
#set par(leading: 0.6em, spacing: 0.75em)
#set page(
  width: at.width * 1in, height: at.height * 1in,
  margin: (x: at.margin * 1in, top: at.top * 1in, bottom: 0.1in),
)

#let words(line) = for part in line.runs {
  text(weight: if part.bold { "bold" } else { "regular" }, style: if part.italic { "oblique" } else { "normal" }, part.text)
}
#let exhibit(slide) = if slide.picture != none {
  align(center, image(slide.picture, height: 100%, width: 100%, fit: "contain", alt: slide.described))
} else if slide.table != () {
  let (header, ..rows) = slide.table
  let figures = slide.table.last().map(cell => cell.starts-with(regex("\\d")))
  set text(size: at.least_size * 1pt)
  table(
    columns: figures.enumerate().map(((x, _)) => if x == figures.position(is => not is) { 1fr } else { auto }),
    rows: slide.exhibit / slide.table.len() * 1in, inset: (x: 0.5em, y: 0pt),
    align: (x, _) => horizon + if figures.at(x) { right } else { left },
    stroke: (_, y) => (bottom: if y == 0 { 1pt } else { 0.4pt + luma(200) }),
    ..header.map(strong), ..rows.flatten(),
  )
}

#for (number, slide) in run.slides.enumerate(start: 1) {
  let (size, lower) = if slide.cover { (at.cover_size, at.cover) } else { (at.title_size, 0) }
  let ink(usual) = if slide.cover { white } else { usual }
  set text(fill: ink(black))
  page(fill: if slide.cover { blue }, grid(
    columns: 100%,
    rows: (lower, at.title, slide.exhibit, at.body - slide.exhibit - lower, 0.4).map(inches => inches * 1in),
    none,
    align(horizon, heading(text(size: size * 1pt, fill: ink(blue), slide.title))),
    exhibit(slide),
    pad(top: 0.18in, for line in slide.lines {
      if line.marker == "" { par(words(line)) } else { list(marker: line.marker, words(line)) }
    }),
    align(horizon, text(size: at.least_size * 1pt, fill: ink(luma(100)))[#number #h(1em) #run.footer]),
  ))
}
