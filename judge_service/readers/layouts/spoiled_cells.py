"""The cells that a spreadsheet has replaced with an error or a date."""

import re
from collections.abc import Mapping

from judge_service.readers.layouts.layout import Draft, bad_sample

# A spreadsheet writes its errors in its own language, and saves them so in a CSV file.
_ERRORS_BY_LANGUAGE = {
    "English": "#NULL! #DIV/0! #VALUE! #REF! #NAME? #NUM! #N/A #SPILL! #CALC! #GETTING_DATA #FIELD! "
    "#BLOCKED! #CONNECT! #BUSY! #UNKNOWN! #PYTHON! #EXTERNAL! #TIMEOUT! #ERROR!",
    "Turkish": "#BOŞ! #SAYI/0! #BÖL/0! #DEĞER! #BAŞV! #AD? #SAYI! #YOK #TAŞMA! #HESAPLA!",
    "German": "#WERT! #BEZUG! #ZAHL! #NV #ÜBERLAUF! #KALK!",
    "French": "#NUL! #VALEUR! #NOM? #NOMBRE! #EPARS! #PROPAGATION!",
    "Spanish": "#¡NULO! #¡DIV/0! #¡VALOR! #¡REF! #¿NOMBRE? #¡NUM! #N/D #¡DESBORDAMIENTO!",
    "Portuguese and Italian": "#NULO! #VALOR! #NOME? #NÚM! #VALORE! #RIF!",
    "Russian": "#ПУСТО! #ДЕЛ/0! #ЗНАЧ! #ССЫЛКА! #ИМЯ? #ЧИСЛО! #Н/Д #ПЕРЕНОС!",
    "Dutch": "#LEEG! #DEEL/0! #DELING.DOOR.0! #WAARDE! #VERW! #NAAM? #GETAL! #N/B #OVERLOOP! #OVERLOPEN!",
    "Polish": "#ZERO! #DZIEL/0! #ARG! #ADR! #NAZWA? #LICZBA! #N/D! #ROZLANIE!",
    "Czech": "#DĚLENÍ_NULOU! #HODNOTA! #ODKAZ! #NÁZEV? #ČÍSLO! #NENÍ_K_DISPOZICI",
    "Hungarian": "#NULLA! #ZÉRÓOSZTÓ! #ÉRTÉK! #HIV! #NÉV? #SZÁM! #HIÁNYZIK",
    "Swedish": "#SKÄRNING! #DIVISION/0! #VÄRDEFEL! #REFERENS! #NAMN? #OGILTIGT! #SAKNAS!",
    "Danish and Norwegian": "#VÆRDI! #REFERENCE! #NAVN? #NUMMER! #I/T #VERDI!",
    "Finnish": "#TYHJÄ! #JAKO/0! #ARVO! #VIITTAUS! #NIMI? #LUKU! #PUUTTUU!",
    "Greek": "#ΚΕΝΟ! #ΔΙΑΙΡ./0! #ΤΙΜΗ! #ΑΝΑΦ! #ΟΝΟΜΑ? #ΑΡΙΘ! #Δ/Υ",
    "Chinese, Japanese and Korean": "#溢出! #溢位! #スピル! #분산!",
}
_ERRORS = frozenset(error for errors in _ERRORS_BY_LANGUAGE.values() for error in errors.split())
_LIBREOFFICE_ERROR = re.compile(r"Err:5\d\d")
_DATE = re.compile(
    r"\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
)  # Excel makes 1/2 into 2-Jan.


def spoiled_cell(draft: Draft, parts: Mapping[str, object]) -> Draft:
    """The fields of a gap, if a cell that the sample needs was spoiled; otherwise no fields.

    `parts` has the cells that the draft does not hold as they are, such as an instruction.
    """
    cells = {field: draft.get(field) for field in ("id", "input", "target", "output")}
    for field, cell in {**parts, **cells, "baseline": draft["metadata"].get("baseline")}.items():
        if not isinstance(cell, str):
            continue
        text = cell.strip()
        is_error = text in _ERRORS or _LIBREOFFICE_ERROR.fullmatch(text)
        is_date = field == "target" and _DATE.fullmatch(text)
        # A question about spreadsheets may offer an error as one of its options.
        if (is_error or is_date) and text not in (draft.get("choices") or ()):
            return bad_sample(f"a spreadsheet turned the {field} into {text}; import the column as text")
    return {}
