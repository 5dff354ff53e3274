package bench

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth = 860
	plotLeft   = 330
	plotWidth  = 420
	plotTop    = 84
	rowHeight  = 26
	barHeight  = 14
)

const (
	colourMet    = "#2b6cb0"
	colourMissed = "#d9730d"
	colourInk    = "#1a202c"
	colourFaint  = "#d5dae1"
)

type drawing struct {
	strings.Builder
	// widest is the ratio at the right edge of the plot.
	widest float64
}

// chart draws the ratio of each launch as a bar, with a mark at its target, in SVG.
func chart(figures []figure) string {
	var bars []figure
	d := drawing{widest: 1.25}
	for _, f := range figures {
		if f.section == launches {
			bars = append(bars, f)
			d.widest = max(d.widest, math.Ceil(f.ratio*4)/4)
		}
	}
	bottom := float64(plotTop + len(bars)*rowHeight)
	fmt.Fprintf(&d.Builder, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" font-family="sans-serif" font-size="13" fill="%s">`+"\n",
		chartWidth, bottom+52, colourInk)
	d.box("paper", 0, 0, chartWidth, bottom+52, "white")
	d.text(20, 30, `font-size="17" font-weight="bold"`, "Time under mpishim, as a share of the time under the fastest other launcher")
	d.legend()
	d.axis(bottom)
	for i, f := range bars {
		d.bar(float64(plotTop+i*rowHeight+rowHeight/2), f)
	}
	d.WriteString("</svg>\n")
	return d.String()
}

func (d *drawing) x(ratio float64) float64 { return plotLeft + plotWidth*ratio/d.widest }

func (d *drawing) legend() {
	const y = 58
	d.box("key", plotLeft, y-barHeight/2, barHeight, barHeight, colourMet)
	d.text(plotLeft+20, y, "", "target met")
	d.box("key", plotLeft+120, y-barHeight/2, barHeight, barHeight, colourMissed)
	d.text(plotLeft+140, y, "", "target missed")
	d.box("key", plotLeft+265, y-10, 3, 20, colourInk)
	d.text(plotLeft+275, y, "", "target")
}

func (d *drawing) axis(bottom float64) {
	step := 0.25 * math.Ceil(d.widest/2)
	for ratio := 0.0; ratio <= d.widest; ratio += step {
		d.box("grid", d.x(ratio)-0.5, plotTop, 1, bottom-plotTop, colourFaint)
		d.text(d.x(ratio), bottom+12, `text-anchor="middle"`, fmt.Sprint(ratio))
	}
	d.text(plotLeft+plotWidth/2, bottom+34, `text-anchor="middle"`, "ratio of median times; shorter is faster")
}

func (d *drawing) bar(y float64, f figure) {
	colour := colourMet
	if !f.met() {
		colour = colourMissed
	}
	d.text(plotLeft-10, y, `text-anchor="end"`, strings.ReplaceAll(f.work, "`", ""))
	d.box("bar", plotLeft, y-barHeight/2, d.x(f.ratio)-plotLeft, barHeight, colour)
	d.box("target", d.x(f.target)-1.5, y-10, 3, 20, colourInk)
	d.text(plotLeft+plotWidth+20, y, "", fmt.Sprintf("%.2f", f.ratio))
}

func (d *drawing) box(class string, x, y, width, height float64, colour string) {
	fmt.Fprintf(&d.Builder, `<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", class, x, y, width, height, colour)
}

// text centres a line on y.
func (d *drawing) text(x, y float64, attributes, line string) {
	fmt.Fprintf(&d.Builder, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y+4.5, attributes, html.EscapeString(line))
}
