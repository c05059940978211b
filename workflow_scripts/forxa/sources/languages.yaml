# How Wikimedia and FineWeb-2 name languages, where a BCP 47 tag does not determine it.

# The codes of the open Wikipedias, as Pywikibot 11.10 lists them.
wikipedias: >-
  ab ace ady af als alt am ami an ang ann anp ar arc ary arz as ast atj av avk awa ay az azb ba ban bar bat-smg bbc bcl
  bdr be be-tarask bew bg bh bi bjn blk bm bn bo bol bpy br bs btm bug bxr ca cbk-zam cdo ce ceb ch chr chy ckb co cr
  crh cs csb cu cv cy da dag de dga din diq dsb dtp dty dv dz ee el eml en eo es et eu ext fa fat ff fi fiu-vro fj fo
  fon fr frp frr fur fy ga gag gan gcr gd gl glk gn gom gor got gpe gu guc gur guw gv ha hak haw he hi hif hr hsb ht hu
  hy hyw ia iba id ie ig igl ik ilo inh io is isv it iu ja jam jbo jv ka kaa kab kai kaj kbd kbp kcg kg kge ki kk kl km
  kn knc ko koi krc ks ksh ku kus kv kw ky la lad lb lbe lez lfn lg li lij lld lmo ln lo lt ltg lv mad mag mai map-bms
  mdf mg mhr mi min mk ml mn mni mnw mos mr mrj ms mt mwl my myv mzn nah nap nds nds-nl ne new nia nl nn no nov nqo nr
  nrm nso nup nv ny oc olo om or os pa pag pam pap pcd pcm pdc pfl pi pl pms pnb pnt ppl ps pt pwn qu rki rm rmy rn ro
  roa-rup roa-tara rsk ru rue rw sa sah sat sc scn sco sd se sg sh shi shn si simple sk skr sl sm smn sn so sq sr srn ss
  st stq su sv sw syl szl szy ta tay tcy tdd te tet tg th ti tig tk tl tly tn to tok tpi tr trv ts tt tum tw ty tyv udm
  ug uk ur uz ve vec vep vi vls vo wa war wo wuu xal xh xmf yi yo za zea zgh zh zh-classical zh-min-nan zh-yue zu

# The BCP 47 tag of each Wikipedia code that is not one, or that is another language's.
tags: {
  als: gsw, bat-smg: sgs, be-x-old: be-tarask, bh: bho, cbk-zam: cbk, eml: egl, fiu-vro: vro, map-bms: jv, nrm: nrf,
  roa-rup: rup, roa-tara: nap, simple: en, zh-classical: lzh, zh-min-nan: nan, zh-yue: yue
  }

# The code in a dump's name, for languages that do not have their own there.
dump_codes: {
  be-tarask: be-x-old, bho: bh, cbk: cbk-zam, egl: eml, fil: tl, gsw: als, lzh: zh-classical, nan: zh-min-nan, nb: "no",
  nrf: nrm, rup: roa-rup, sgs: bat-smg, vro: fiu-vro, yue: zh-yue
  }

# A FineWeb-2 subset is named after the ISO 639-3 code and the likely script, except for these. They follow the labels
# in datatrove 0.10, for the languages that have a Wikipedia or a UD treebank.
web_subsets: {
  aii: aii_Syrc, ajp: ajp_Arab, anp: anp_Deva, ar: arb_Arab, ay: ayr_Latn, az: azj_Latn, azb: azb_Arab, blk: blk_Mymr,
  ckt: ckt_Cyrl, cmn: cmn_Hani, cr: crm_Cans, crh: crh_Latn, din: dik_Latn, et: ekk_Latn, ff: fuv_Latn, gn: gug_Latn,
  grc: grc_Grek, hak: hak_Hani, hbo: hbo_Hebr, hyw: hyw_Armn, ik: esk_Latn, iu: ike_Cans, kg: kng_Latn, ko: kor_Hang,
  ku: kmr_Latn, kv: kpv_Cyrl, lad: lad_Latn, lv: lvs_Latn, lzh: lzh_Hani, mg: plt_Latn, mn: khk_Cyrl, ms: zsm_Latn,
  nah: nhe_Latn, nan: nan_Hani, ne: npi_Deva, "no": nob_Latn, om: gaz_Latn, or: ory_Orya, orv: orv_Cyrl, ps: pbt_Arab,
  qu: quy_Latn, sh: bos_Latn, shi: shi_Latn, sjo: sjo_Mong, sq: als_Latn, sw: swh_Latn, tok: tok_Latn, uz: uzn_Latn,
  wuu: wuu_Hani, xal: xal_Cyrl, yi: ydd_Hebr, yrk: yrk_Cyrl, yue: yue_Hani, za: zyb_Latn, zh: cmn_Hani
  }
without_web_subset: >-
  akk arc arh axm bdr bej bol btm cdo chy cpg ctn egl egy frm gan gpe hit igl isv kai kaj kfm kge mpu nup nyq oge otk
  pay pi ppl pro qaf qfn qhe qpm qtd qte qti rki rsk ruc sga soj ssp swl tdd xcl xnr xpg
web_source: hf://datasets/HuggingFaceFW/fineweb-2/data/{subset}/train/*.parquet
other_web_sources:
  en: hf://datasets/HuggingFaceFW/fineweb/sample/10BT/*.parquet
