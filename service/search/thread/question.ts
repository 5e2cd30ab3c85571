import { namesIn, wordsOfName } from "./words";

const WORDS_MAX = 48;

/** How people ask, and not what about. In code some of these are rare, and would count for much. */
const FILLER = new Set(
  `a about again all also am an and any anything are aren as at be because been being both but by can cannot code codebase
  could did didn do does doesn doing don done each either else explain for from give good great had happen happens has have
  hello help here hey hi how i if in instead into is isn it its just know let like ll look many may me mean means might more
  most much must my need nice no not now of ok okay on one only or other our out please project re really repo repository
  say see should show so some something sorry such sure tell than thank thanks that the their them then there these they
  thing things think this those through to too us ve very via want was way we well were what when where whether which
  while who whose why will with within without won work works would yes you your`.split(/\s+/),
);

/** The words of a question that are worth looking for, each once. */
export function wordsOfQuestion(question: string): string[] {
  const names = namesIn(question);
  const telling = names.filter((name) => !FILLER.has(name.toLowerCase()));
  return [...new Set(telling.flatMap(wordsOfName))].slice(0, WORDS_MAX);
}
