# Writes the man page `page` from the help texts of `program`, so that the two cannot differ.
# Help has semicolons and brackets in it, so it is never treated as a CMake list.
cmake_policy(VERSION 3.20)

function(ask_curlew answer)
  execute_process(COMMAND ${program} ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} "${text}" PARENT_SCOPE)
endfunction()

# In help, an indented line with a gap in it is a term and its meaning, a deeply indented one goes
# on from the line before, and any other indented one is an example.
function(append_as_roff text)
  string(REPLACE "\\" "\\e" text "\n${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "'" "\\(aq" text "${text}")
  string(REGEX REPLACE "`([^`]*)`" "\\\\fB\\1\\\\fR" text "${text}")
  string(REGEX REPLACE "\n(      +)?\\." "\n\\\\&." text "${text}")
  string(REGEX REPLACE "\n      +" "\n" text "${text}")
  string(REGEX REPLACE "\nusage: ([^\n]*)" "\n\\\\fB\\1\\\\fR" text "${text}")
  string(REGEX REPLACE "\n  (curlew [^\n]*)" "\n.RS\n.EX\n\\1\n.EE\n.RE" text "${text}")
  string(REGEX REPLACE "\n  ([^ \n]+( [^ \n]+)*)  +" "\n.TP\n\\\\fB\\1\\\\fR\n" text "${text}")
  string(REGEX REPLACE "\n  +([^\n]*)" "\n.RS\n.EX\n\\\\&\\1\n.EE\n.RE" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n.PP\n" text "${text}")
  string(REPLACE "\n.PP\n.TP\n" "\n.TP\n" text "${text}")
  string(SUBSTRING "${text}" 1 -1 text)
  file(APPEND ${page} "${text}")
endfunction()

ask_curlew(version --version)
string(STRIP "${version}" version)
ask_curlew(overview help)
file(WRITE ${page} ".TH CURLEW 1 \"\" \"${version}\"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\n"
           "curlew \\- fault-tolerant, bit-reproducible structured-grid simulation over MPI\n"
           ".SH DESCRIPTION\n")
append_as_roff("${overview}")

file(APPEND ${page} ".SH COMMANDS\n")
string(REGEX MATCHALL "\n  [a-z]+" commands "${overview}")
list(TRANSFORM commands STRIP)
foreach(command IN LISTS commands)
  ask_curlew(help help ${command})
  file(APPEND ${page} ".SS ${command}\n")
  append_as_roff("${help}")
endforeach()

file(APPEND ${page} ".SH FILES\nThese lie under the prefix that holds bin/curlew.\n"
            ".TP\n.I share/curlew\nExample decks, job scripts and programs.\n"
            ".TP\n.I share/doc/curlew\nThe manual, in Markdown.\n"
            ".SH SEE ALSO\n.BR mpirun (1),\n.BR sbatch (1)\n")
