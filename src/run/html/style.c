/* Colours for light and dark screens, the elements, and what changes when narrow and in print. It
 * names only fonts that the reader's system has. */
#include "run/html/style.h"

static const char COLOURS[] =
    ":root{color-scheme:light;--page:#f6f7f9;--card:#fff;--text:#1a2029;--dim:#5b6573;"
    "--rule:#e2e5ea;--warn:#b45f06;--warn-back:#fdf5e6;"
    "--c0:#2f6fde;--c1:#e0701a;--c2:#11917a;--c3:#9a55cf;--c4:#d13d6e;--c5:#75808f}\n"
    "@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark;--page:#101318;"
    "--card:#191d24;--text:#e7eaef;--dim:#9ba5b3;--rule:#2c323c;--warn:#f0b055;--warn-back:#2a2318;"
    "--c0:#6ba1ff;--c1:#f79a4e;--c2:#3cc5aa;--c3:#c08cf0;--c4:#f277a0;--c5:#a3adbb}}\n"
    ".c0{color:var(--c0)}.c1{color:var(--c1)}.c2{color:var(--c2)}"
    ".c3{color:var(--c3)}.c4{color:var(--c4)}.c5{color:var(--c5)}\n";

static const char TEXT_AND_FIGURES[] =
    "*{box-sizing:border-box;margin:0;padding:0}\n"
    "body{max-width:1040px;margin:auto;padding:40px 20px;background:var(--page);color:var(--text);"
    "font:15px/1.5 Inter,system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:32px;line-height:1.25;letter-spacing:-.02em}\n"
    "h2{font-size:19px;letter-spacing:-.01em}h3{font-size:15px}h1,h2,h3,b{font-weight:600}\n"
    "p,dt{color:var(--dim)}b{color:var(--text)}section>p "
    "bdi{display:inline-block;color:var(--text)}\n"
    "header{margin-bottom:24px}header p{margin-top:6px}\n"
    "section{margin-bottom:16px;padding:22px 24px;background:var(--card);"
    "border:1px solid var(--rule);border-radius:12px}\n"
    ".pair{display:flex;flex-wrap:wrap;gap:0 16px}.pair>*{flex:1 1 380px}\n"
    "section>*+*{margin-top:18px}section>h2+p{margin-top:2px}\n"
    "code,pre{font:13px/1.6 ui-monospace,Menlo,Consolas,monospace}\n"
    "pre{max-height:36em;overflow:auto;white-space:pre-wrap;text-indent:4ch hanging each-line}\n"
    "dt{font-size:13px}\n"
    ".tiles{display:grid;grid-template-columns:repeat(auto-fill,minmax(150px,1fr));gap:18px 24px}\n"
    ".tiles dd{font-size:13px;color:var(--dim)}.tiles .hint{margin-top:4px;font-size:12px}\n"
    ".tiles .figure{font-size:30px;font-weight:600;line-height:1.25;letter-spacing:-.02em;"
    "color:var(--text)}\n"
    ".facts{display:flex;flex-wrap:wrap;gap:12px 40px}.facts dd{font-size:19px;font-weight:600}\n"
    ".listed{display:block}.listed "
    "div{display:flex;justify-content:space-between;align-items:baseline;padding:8px "
    "0;border-bottom:1px solid var(--rule)}.listed dt{font-size:14px}.listed dd{font-size:16px}\n"
    ".warnings{list-style:none;display:grid;gap:6px;font-size:14px}\n"
    ".warnings li{padding:8px 12px;background:var(--warn-back);border-left:3px solid "
    "var(--warn)}\n";

static const char TABLES_AND_CHARTS[] =
    ".table{overflow-x:auto}\n"
    "table{width:100%;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:6px 0 6px 20px;border-bottom:1px solid var(--rule)}\n"
    "th{text-align:left;font-weight:500;overflow-wrap:normal}th:first-child{padding-left:0}\n"
    "th bdi{display:block;width:max-content;max-width:min(26em,24vw);overflow-wrap:anywhere}\n"
    "td{text-align:right;white-space:nowrap}.words{text-align:left;padding-left:32px}\n"
    "thead th,thead td{font-size:13px;font-weight:400;color:var(--dim);white-space:normal;"
    "overflow-wrap:normal;vertical-align:bottom}.wide{width:50%}\n"
    "i{background:currentColor}.bar{display:flex;height:10px}.bar i{min-width:1px}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:0 14px;font-size:13px}\n"
    ".legend i,dt i{display:inline-block;width:9px;height:9px;margin-right:6px;border-radius:50%}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(330px,100%),1fr));"
    "gap:24px 32px}\n"
    "figure{display:flex;flex-direction:column;justify-content:space-between}\n"
    "figcaption{display:flex;flex-wrap:wrap;gap:0 20px;align-items:baseline}\n"
    ".plot{padding:28px 14px 44px 72px}.plot>svg{display:block;width:100%;height:210px}\n"
    ".charts:not(.square)>:first-child:nth-last-child(odd){grid-column:1/-1}\n"
    ".square figure{max-width:480px}.square .plot>svg{height:auto;aspect-ratio:4/3}\n"
    "svg{overflow:visible}text{font-size:12px;fill:var(--dim);font-variant-numeric:tabular-nums}\n"
    ".grid{stroke:var(--rule)}.base,.guide{stroke:var(--dim)}.guide{stroke-dasharray:4 4}\n"
    "polyline{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round;"
    "vector-effect:non-scaling-stroke}circle{fill:currentColor}\n";

static const char OTHER_MEDIA[] =
    "@media screen and (max-width:600px){body{padding:24px 10px}section{padding:16px 14px}"
    "h1{font-size:26px}.tiles{grid-template-columns:1fr 1fr}.extra{display:none}"
    "th,td,.words{padding-left:10px}table{font-size:13px}}\n"
    "@media print{:root{--page:#fff;-webkit-print-color-adjust:exact;print-color-adjust:exact}"
    "body{padding:0;font-size:13px}section{padding:14px 0 0;border-width:1px 0 0;border-radius:0}"
    ".tiles{grid-template-columns:repeat(5,1fr)}.charts{grid-template-columns:repeat(auto-fit,"
    "minmax(260px,1fr))}.pair>*{flex-basis:280px;break-inside:avoid}"
    ".plot>svg{height:160px}table,thead th,thead "
    "td{font-size:12px}pre{max-height:none;font-size:11px}"
    "figure,tr,dl,li{break-inside:avoid}h2,h2+p,.facts{break-after:avoid}}\n";

void html_style(FILE *to)
{
    fprintf(to, "<style>\n%s%s%s%s</style>\n", COLOURS, TEXT_AND_FIGURES, TABLES_AND_CHARTS,
            OTHER_MEDIA);
}
