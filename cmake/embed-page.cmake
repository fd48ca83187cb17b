# cmake -DSOURCE=DIR -DOUTPUT=FILE -P embed-page.cmake
# Joins the page into one file. Its modules then share one scope, so they lose their imports and
# exports, and no two may have a top-level name in common.
file(READ ${SOURCE}/index.html page)

file(GLOB sheets RELATIVE ${SOURCE} ${SOURCE}/*.css)
foreach(sheet ${sheets})
  file(READ ${SOURCE}/${sheet} style)
  string(REPLACE "<link rel=\"stylesheet\" href=\"${sheet}\" />" "<style>\n${style}</style>" page "${page}")
endforeach()

file(GLOB modules RELATIVE ${SOURCE} ${SOURCE}/*.js)
list(REMOVE_ITEM modules main.js)
foreach(module ${modules} main.js)
  file(READ ${SOURCE}/${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "\n${text}")
endforeach()

string(REPLACE [[ src="main.js">]] ">${script}" page "${page}")
file(WRITE ${OUTPUT} "${page}")
